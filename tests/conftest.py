import importlib.util
import os
import signal
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

os.environ.setdefault("JAX_NUMPY_RANK_PROMOTION", "raise")
# Test problems are small, so compiling quickly and on one thread beats running quickly.
os.environ.setdefault("XLA_FLAGS", "--xla_backend_optimization_level=0")
os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", "")  # Keep commands out of the user's cache.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
# A background job ignores Ctrl-C, so the tests of it would fail or run on for hours.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile(
    "quick",
    derandomize=True,
    deadline=None,
    max_examples=25,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("quick")

SHARED = Path(__file__).parents[2] / "shared"


@pytest.fixture(autouse=True, scope="module")
def _release_compiled_code():
    """Each compiled function holds memory maps, and the whole suite would pass Linux's limit."""
    yield
    if "jax" in sys.modules:
        sys.modules["jax"].clear_caches()


@pytest.fixture
def compilations():
    """A list that grows by one whenever XLA compiles a program."""
    import jax

    def note(event, seconds, **_):
        if event.endswith("backend_compile_duration"):
            seen.append(seconds)

    seen = []
    jax.monitoring.register_event_duration_secs_listener(note)
    yield seen
    jax.monitoring.unregister_event_duration_listener(note)


def _shared(name):
    path = SHARED / name
    if not path.exists():
        pytest.skip(f"needs ../shared/{name}, which this project may not redistribute")
    return path


@pytest.fixture(scope="session")
def data():
    """The folder of real networks."""
    return _shared("data")


@pytest.fixture(scope="session")
def referee():
    """An independent module that recomputes a road equilibrium's objective and gap."""
    spec = importlib.util.spec_from_file_location("reference", _shared("tools/reference.py"))
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module

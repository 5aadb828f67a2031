"""The `nashflow` program: its commands, and how failures become exit codes."""

import gc
import io
import os
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from typing import Any, NoReturn

import click

from nashflow._cache import cache_compiled_programs
from nashflow._errors import InputError, NotConverged, UnusedWork
from nashflow._interrupts import interrupt_on_sigterm, terminated
from nashflow.cli._flags import with_flags
from nashflow.cli._options import Command

# Command `name` is the function `name` in `cli/_name.py`. `--help` imports every one of these
# modules, so they reach NumPy, Numba and JAX only from inside their functions.
COMMANDS = [
    "assign",
    "check",
    "compare",
    "learn",
    "reproduce",
    "sweep",
]
_NEED_JAX = {"learn", "reproduce", "sweep"}
_KEEP_THEIR_WORK = {"learn", "sweep"}

DONE, FAULT, BAD_INPUT, NOT_CONVERGED, INTERRUPTED, TERMINATED = 0, 1, 2, 3, 130, 143


def main() -> NoReturn:
    """Run the command line and exit."""
    # Imports leave many lasting objects. Searching them for cycles, as they load and again at
    # exit, would take longer than solving a small city.
    gc.set_threshold(200_000)
    # Idle BLAS threads would spin on every core, for as long as such a solve takes.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "20")  # 2**20 cycles
    if _NEED_JAX.intersection(sys.argv[1:2]):
        cache_compiled_programs()
    if _KEEP_THEIR_WORK.intersection(sys.argv[1:2]):
        interrupt_on_sigterm()
    try:
        code = run(sys.argv[1:])
    except Exception as error:
        if os.environ.get("NASHFLOW_TRACEBACK"):
            raise
        advice = "This is a fault in nashflow. Please report it, with NASHFLOW_TRACEBACK=1 set."
        code = _fail(f"{type(error).__name__}: {error}\n{advice}", FAULT)
    gc.freeze()
    sys.exit(code)


def run(arguments: Sequence[str]) -> int:
    """Run one command and return its exit code."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # Windows redirects it in a code page
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with _notes_of_unused_work():
            _program(arguments).main(list(arguments), "nashflow", standalone_mode=False)
    except (KeyboardInterrupt, click.Abort) as stop:
        if isinstance(stop.__cause__, EOFError):  # Click takes it for the end of typed input.
            raise stop.__cause__ from None
        click.echo("Terminated." if terminated.is_set() else "Interrupted.", err=True)
        return TERMINATED if terminated.is_set() else INTERRUPTED
    except click.ClickException as error:
        error.show()
        return BAD_INPUT
    except InputError as error:
        study = "sweep" in arguments[:1]  # a study's file uses the keywords themselves
        return _fail(str(error) if study else with_flags(str(error)), BAD_INPUT)
    except OSError as error:
        cause = f"{error.filename}: {error.strerror}." if error.filename else str(error)
        return _fail(cause, BAD_INPUT)
    except MemoryError:
        return _fail("This job needs more memory than the machine has.", BAD_INPUT)
    except NotConverged as error:
        return _fail(str(error), NOT_CONVERGED)
    return DONE


@contextmanager
def _notes_of_unused_work() -> Iterator[None]:
    show = warnings.showwarning

    def note(message: Any, category: Any, *where: Any) -> None:
        if category is UnusedWork:
            click.echo(f"Note: {message}", err=True)
        else:
            show(message, category, *where)

    with warnings.catch_warnings(action="always", category=UnusedWork):
        warnings.showwarning = note  # type: ignore[assignment]
        yield


def _program(arguments: Sequence[str]) -> click.Group:
    needed = [name for name in COMMANDS if name in arguments[:1]] or COMMANDS
    program = click.Group(
        commands=[Command(getattr(import_module(f"nashflow.cli._{n}"), n)) for n in needed],
        help="Learning and certified equilibria in monotone games.",
        epilog="Exit codes: 0 done, 2 bad input, 3 a target was missed, 130 interrupted.",
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    return click.version_option(package_name="nashflow", message="nashflow %(version)s")(program)


def _fail(message: str, code: int) -> int:
    click.echo(f"Error: {message}", err=True)
    return code

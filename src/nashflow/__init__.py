"""Learning and certified equilibria in monotone games.

Public names are listed in each package's `__init__.pyi` and imported on first use.
"""

import os
import sys

import lazy_loader

# JAX reads the variable once, on import, so a JAX that is already loaded is told directly.
if "JAX_ENABLE_X64" not in os.environ:
    os.environ["JAX_ENABLE_X64"] = "1"
    if "jax" in sys.modules:
        sys.modules["jax"].config.update("jax_enable_x64", True)

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

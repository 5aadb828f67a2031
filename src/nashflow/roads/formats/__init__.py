"""Files in and out.

Each format makes `Table`s of links, nodes, turns and trips. `_assemble` checks those and builds
the network, so every format has the same checks and the same messages.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

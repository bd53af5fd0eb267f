"""rl-workbench. `__init__.pyi` lists its whole public API; every other module is private.

Names are imported on first use, so that a plugin can register itself at no cost.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

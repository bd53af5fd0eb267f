"""A small kit for writing agents in ordinary torch. `__init__.pyi` lists it.

torch is imported when one of its names is first used.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

"""From a vessel mask to its skeleton, graph and measurements.

The names are listed in `__init__.pyi` and imported when first used, so that the table of metrics and the
skin can be had without waiting for numba and pandas.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

"""Scan, probability, mask, tissue, measurements, files: the one pipeline that every interface calls.

Names are imported when first used, so that the command's help needs no numpy.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

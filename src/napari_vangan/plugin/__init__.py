"""The reader, writer, samples and widgets: the only code that imports napari or Qt."""

import sys

# Some Qt wheels for Windows bring an old C++ runtime, under which torch's libraries fail to start with error
# 1114. Whichever of the two is imported first decides which runtime both use.
if sys.platform == "win32" and "qtpy" not in sys.modules:
    import torch  # noqa: F401

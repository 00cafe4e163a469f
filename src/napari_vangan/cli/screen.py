"""Whether napari's window can open. It must be asked first, because Qt aborts the process if not."""

import os
import re
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

from napari_vangan.errors import InputError


def has_screen() -> bool:
    return sys.platform != "linux" or any(map(os.getenv, ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")))


def check_qt() -> None:
    """Raise `InputError` if Qt, or a system library that it needs, is missing."""
    binding = next(filter(None, map(find_spec, ("PyQt6", "PySide6", "PyQt5"))), None)
    if binding is None:
        raise InputError('napari needs Qt for its window: pip install "napari[pyqt6]", or give --out DIR.')
    if sys.platform != "linux":
        return
    # Every platform plugin needs Qt's drawing libraries, and X11's needs a dozen more.
    platform = os.getenv("QT_QPA_PLATFORM") or ("wayland" if os.getenv("WAYLAND_DISPLAY") else "xcb")
    name = "libqxcb.so" if platform == "xcb" else "libqoffscreen.so"
    for plugin in Path(binding.origin or "").parent.glob(f"Qt*/plugins/platforms/{name}"):
        if missing := missing_libraries(plugin):
            packages = " ".join(sorted(set(map(debian_package, missing))))
            raise InputError(
                f"Qt needs {', '.join(missing)} to open a window. "
                f"On Ubuntu or Debian: sudo apt install {packages}"
            )


def missing_libraries(binary: Path) -> list[str]:
    listed = subprocess.run(["ldd", binary], capture_output=True, text=True, check=False).stdout
    return sorted(set(re.findall(r"(\S+) => not found", listed)))


def debian_package(library: str) -> str:
    """The name that Debian's policy (section 8.1) gives the package of a shared library."""
    name, _, version = library.lower().partition(".so.")
    if name in ("libglib-2.0", "libgthread-2.0"):  # one package holds both
        return "libglib2.0-0"
    return f"{name}-{version}" if name[-1].isdigit() else name + version

import sys

from napari_vangan.cli import main

if __name__ == "__main__":
    sys.exit(main())

"""The `vangan` command. Each command imports what it needs when it runs, so that help is instant."""

from napari_vangan.cli.app import app, main

__all__ = ["app", "main"]

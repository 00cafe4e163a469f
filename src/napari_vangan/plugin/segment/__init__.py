"""The `Segment vessels` widget, with a module for each of its steps."""

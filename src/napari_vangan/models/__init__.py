"""Networks, the model file format, and the bundled weights."""

"""From a file, a folder or a frame to polars frames of its rows, and copying those rows. Nothing here knows labels."""

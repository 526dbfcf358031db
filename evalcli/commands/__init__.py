"""One function for each command. These are the Python API, and the command line calls them. None calls another."""

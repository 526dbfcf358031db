"""The command line: from flags to options, and from results and errors to output and exit codes."""

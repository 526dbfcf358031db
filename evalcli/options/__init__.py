"""Each option is declared once, and serves as a flag, a config key and a keyword argument."""

"""From files to checked, typed columns."""

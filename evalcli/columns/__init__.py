"""From a table's cells to one checked frame: roles, numbers, times, class names, missing values and joins."""

"""A record for each kind of curve: its points, axes and guide line. The terminal and the figure draw any of them."""

"""Rules, baselines, and the one loop that checks them. A failed gate is data, not an error."""

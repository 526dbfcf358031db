"""From typed columns to results, gates included. A failed gate is data, not an error."""

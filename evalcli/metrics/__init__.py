"""One record for each metric, with its formula over a tally. Nothing here reads data or loads polars."""

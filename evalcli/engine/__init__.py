"""From predictions to tallies, and every reduction over them.

Polars queries count the rows. numpy applies formulas to those counts, and to batches of resamples: row values have
the shape (rows,) or (resamples, rows), and results (groups,) or (resamples, groups). Floats are summed in a fixed
order, so that no digit depends on the number of threads.
"""

"""From a sample to tallies, and every reduction over them.

Row values have the shape (rows,) or (resamples, rows), and results (groups,) or (resamples, groups). Sums are taken in
fixed chunks and in a fixed order, so they do not depend on the number of threads.
"""

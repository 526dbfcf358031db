"""Training models and estimating coefficients. Libraries do the fitting; this is the procedure around them."""

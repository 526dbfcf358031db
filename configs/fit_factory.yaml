# evalcli fit sample_data/factory.csv --config configs/fit_factory.yaml
#
# The weather goes with the output, but has no effect once the workers are counted.
# Try `--features weather` to see it seem to matter, and `--penalty lasso` to see it dropped.
columns: {label: output}
fit: {model: linear}

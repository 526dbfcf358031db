# evalcli split sample_data/data.csv --config configs/split_holdout.yaml
#
# Both sizes are shares of all rows. Adds `split`: train, validation or test.
split:
  holdout: 0.2
  validation: 0.1
  stratify: [label, radius] # a continuous column goes by ten quantile bins

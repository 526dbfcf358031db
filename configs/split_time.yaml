# evalcli split sample_data/visits.csv --config configs/split_time.yaml
#
# An expanding window: each round trains on the past and tests on the next block.
columns: {time: day}
split:
  kfold: 4
  gap: 7 # distinct times left out before each tested block

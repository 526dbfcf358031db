# evalcli score sample_data/preds.csv --config configs/gates.yaml
#
# Exits 1 unless every rule holds. Rules given with --require add to these.
score:
  by: fold
  require:
    - "auc.low >= 0.95"    # the low end of the 95% interval
    - "recall.min >= 0.75" # the worst fold
    - "rows >= 500"        # a file that was cut short must not pass

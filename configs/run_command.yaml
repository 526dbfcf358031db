# evalcli run configs/run_command.yaml
#
# A model in any language. It runs in this folder, without a shell, and needs no extra.
data: ../sample_data/data.csv
columns: {label: label, features: [radius, texture]}
split: {holdout: 0.3, validation: 0.2} # with a validation part, tuning uses it
metrics: [auc, accuracy]
models:
  neighbours:
    command: [python3, neighbours.py, "{train}", "{test}", "{predictions}", "{k}"]
    tune: {k: [1, 5, 25]}
    timeout: 60 # seconds for each call

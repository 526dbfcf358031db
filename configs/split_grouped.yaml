# evalcli split sample_data/visits.csv --config configs/split_grouped.yaml
#
# No patient is on both sides, and each fold keeps the class shares as nearly as patients allow.
columns: {group: patient}
split: {kfold: 5, repeats: 2}

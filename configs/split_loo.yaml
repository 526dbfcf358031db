# evalcli split sample_data/visits.csv --config configs/split_loo.yaml
#
# Leave one patient out at a time. Without `group`, one row.
split: {loo: true, group: patient}

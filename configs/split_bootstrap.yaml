# evalcli split sample_data/data.csv --config configs/split_bootstrap.yaml
#
# Adds draws_1 to draws_20: how often each row was drawn. 0 is out of bag, and so tested.
split: {bootstrap: 20}

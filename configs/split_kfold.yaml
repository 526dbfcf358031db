# evalcli split sample_data/data.csv --config configs/split_kfold.yaml
#
# 3 times 10 folds, stratified on the label. Adds fold_1, fold_2 and fold_3.
split: {kfold: 10, repeats: 3, seed: 7}

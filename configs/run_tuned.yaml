# evalcli run configs/run_tuned.yaml
#
# Every combination under `tune` is tried inside each training part, so the test rows never choose anything.
data: ../sample_data/data.csv
columns: {label: label, exclude: [id]}
split: {kfold: 5}
metrics: [auc, f1]
models:
  tree:
    estimator: sklearn.tree.DecisionTreeClassifier
    tune:
      max_depth: [2, 4, 8]
      min_samples_leaf: [1, 10]
  logistic:
    estimator: sklearn.linear_model.LogisticRegression
    params: {max_iter: 1000}
    tune:
      C: {from: 0.5, to: 2, step: 0.5}
out: results # held-out predictions, and the winner refitted on all rows
run:
  require: ["auc >= 0.95"] # for the winner

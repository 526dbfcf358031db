# evalcli run configs/run_learners.yaml
#
# Three learners on the same folds. The full tree is perfect on its training rows, and not on others.
data: ../sample_data/data.csv # paths are relative to this file
columns: {label: label, exclude: [id]}
split: {kfold: 10, repeats: 3}
metrics: [auc, accuracy] # the first one picks the winner
models:
  tree: # the first model is the baseline
    estimator: sklearn.tree.DecisionTreeClassifier
  perceptron:
    estimator: sklearn.linear_model.Perceptron
  logistic:
    estimator: sklearn.linear_model.LogisticRegression
    params: {max_iter: 1000}

data: visits.csv
seed: 7
columns: {label: label, group: patient, exclude: [day]}
split: {kfold: 3}
metrics: [auc, accuracy]
models:
  dummy: {estimator: sklearn.dummy.DummyClassifier}
  logistic: {estimator: sklearn.linear_model.LogisticRegression}

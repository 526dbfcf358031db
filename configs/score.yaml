# evalcli score sample_data/preds.csv --config configs/score.yaml
#
# A key is a long flag's name. Top-level keys serve every command that has that flag,
# so this file also serves `curve`, `sweep` and `compare`.
columns: {label: label, score: score}
positive: 1
metrics: [precision, recall, f1, auc]

# A command's own section wins over the top level, and flags win over both.
score:
  threshold: 0.4
  ci: true
curve:
  kind: [roc, pr, calibration]
sweep:
  metrics: [precision, recall, f2]
  best: f2
  subject_to: ["precision >= 0.8"]

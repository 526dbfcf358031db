"""What kind of problem the predictions are for. No code outside this package compares a task's name."""

#!/bin/sh
# Fail a build if a new model is worse than the last release, and not for noise.
# Usage: gate.sh RELEASED_PREDICTIONS NEW_PREDICTIONS
set -eu

# Both files hold predictions for the same test rows, with the columns id, label and score.
evalcli compare "$1" "$2" \
    --require 'auc >= 0.9' \
    --require 'auc not worse' \
    --report report.md --report report.xml --report report.html

"""What a rule on a test of two models looks at."""

from evalcli.gates.checking import Finding
from evalcli.gates.rules import BETTER, WORDS, Rule
from evalcli.results.compare import Comparison, adjusted_p_text, surely_better


def read_comparison(rule: Rule, comparison: Comparison, level: float) -> Finding:
    if rule.field in WORDS:
        return _read_in_words(rule, comparison, level)
    value = {"p": comparison.p_adjusted, "diff_low": comparison.low, "diff_high": comparison.high}[rule.field]
    if value is None:
        return Finding(None, reason="these rows give no such value")
    if rule.field == "p" and comparison.better != comparison.model:
        return Finding(value, reason=f"it is not better than {comparison.baseline}")
    return Finding(value)


def _read_in_words(rule: Rule, it: Comparison, level: float) -> Finding:
    """The value is the difference, and the reason says why the rule fails."""
    if it.p_adjusted is None:
        return Finding(it.diff, reason="these rows give no test")
    winner, p = surely_better(it, level), adjusted_p_text(it)
    if rule.field == BETTER:
        return Finding(it.diff, reason=None if winner == it.model != it.baseline else f"not surely better, {p}")
    if winner == it.baseline:
        return Finding(it.diff, reason=f"surely worse than {it.baseline}, {p}")
    if worst := it.worst_slice(level):
        return Finding(worst.diff, worst.key, f"surely worse than {it.baseline}, {adjusted_p_text(worst)}")
    return Finding(it.diff)

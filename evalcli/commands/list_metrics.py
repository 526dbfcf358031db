from typing import Any

from evalcli.commands.common import finished, protect_inputs
from evalcli.metrics import names  # noqa: F401  (it fills the registry)
from evalcli.metrics.families import FAMILIES
from evalcli.metrics.record import METRICS
from evalcli.options.keywords import with_keywords
from evalcli.options.resolve import resolve
from evalcli.options.shared import Output
from evalcli.results import number
from evalcli.results.metrics import MetricEntry, MetricList


@with_keywords(Output)
def list_metrics(**arguments: Any) -> MetricList:
    """Every metric's name, aliases, task, direction, range and formula."""
    return execute([], resolve(Output, arguments))


def execute(sources: list[Any], options: Output) -> MetricList:
    protect_inputs(options, [])
    sections = [it.listed_under for it in FAMILIES.values()]
    entries = [
        MetricEntry(
            it.name,
            list(it.aliases),
            it.family.listed_under,
            it.direction,
            list(map(number, it.range)),
            it.definition,
            it.undefined,
        )
        for it in sorted(METRICS, key=lambda it: sections.index(it.family.listed_under))
    ]
    return finished(MetricList(metrics=entries), [], options)

"""What the commands do alike."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from evalcli.errors import UsageError
from evalcli.evaluation.settings import signature
from evalcli.files import check_outputs
from evalcli.options.shared import Filtered, Output, SizedSlices
from evalcli.report.formats import check_reports, shown_as, write_reports
from evalcli.results import Result

if TYPE_CHECKING:
    from evalcli.formats.table import InputTable

R = TypeVar("R", bound=Result)

# 0 / 0 is how a formula says that a metric is undefined.
undefined_is_nan = np.errstate(all="ignore")


def protect_inputs(
    options: Output,
    tables: Iterable["InputTable | None"],
    others: Iterable[Path | None] = (),
    outputs: Iterable[Path | None] = (),
) -> None:
    paths = [path for table in tables if table for path in table.paths]
    check_reports(options.report)
    inputs = filter(None, [*paths, options.config, *others])
    check_outputs([*options.report, *filter(None, outputs)], inputs, getattr(options, "out", None))


def each_model(sources: Sequence[Any]) -> list[Any]:
    """A dict holds columns, or else a table for each named model."""
    from evalcli.formats.opening import NamedSource
    from evalcli.formats.python_data import is_table

    if len(sources) == 1 and isinstance(sources[0], Mapping) and sources[0] and all(map(is_table, sources[0].values())):
        return [NamedSource(str(name), source) for name, source in sources[0].items()]
    return list(sources)


def check_slice_sizes(options: SizedSlices) -> None:
    if (options.min_rows or options.min_positives) and not options.by:
        raise UsageError("--min-rows and --min-positives need --by.")


def one_model_only(options: Any, instead: str) -> None:
    for name in ("score", "pred", "value", "threshold"):
        if len(getattr(options, name, ())) > 1:
            raise UsageError(f"This command takes one --{name}. For several, use {instead}.")


def _add_conditions(result: Result, tables: Sequence["InputTable"], options: Filtered) -> None:
    result.filtered = max(table.filtered for table in tables)
    result.settings["where"] = list(map(str, options.where))
    result.signature = signature(result.settings)
    if not result.filtered and any(it.sign == "!=" for it in options.where):
        result.notes.append("--where left out no row. Check the spelling of its value.")


def finished(result: R, tables: Sequence["InputTable"], options: Output) -> R:
    result.source = ", ".join(os.path.normpath(table.name) for table in tables)
    if isinstance(options, Filtered) and options.where:
        _add_conditions(result, tables, options)
    result.render = shown_as
    write_reports(result, options.report)
    return result

"""Which table and column holds each thing that the models share: the truth, weights, groups and ids."""

from itertools import chain
from typing import NamedTuple

from evalcli.errors import UsageError
from evalcli.options.shared import Predictions
from evalcli.reading import advice, roles
from evalcli.reading.columns import Wanted
from evalcli.reading.plan import Needs, Plan, Source, model_sources
from evalcli.reading.table import Table


class Place(NamedTuple):
    table: Table
    column: int

    @property
    def name(self) -> str:
        return self.table.columns[self.column]


class Layout:
    def __init__(self, tables: list[Table], truth: Table | None, options: Predictions, needs: Needs) -> None:
        self.sources: list[Source] = model_sources(tables, options)
        self.tables = [*tables, truth] if truth else tables
        self.ids = self._find_ids(options, needs, truth is not None)
        self.labels = self._find_labels([truth] if truth else tables, options)
        weight, count, cluster = (
            self._everywhere(name, flag) if name else []
            for name, flag in ((options.weight, "--weight"), (options.count, "--count"), (needs.cluster, "--cluster"))
        )
        by = [self._everywhere(name, "--by") for name in dict.fromkeys(needs.by)]
        self.folds = [self._everywhere(name, "--folds or --repeat") for name in needs.folds]
        self.weight, self.count, self.cluster = (places[0] if places else None for places in (weight, count, cluster))
        self.by = [places[0] for places in by]
        # Each of these columns, in every table that has it. The tables must agree on them.
        self.shared_numbers, self.shared_keys = [weight, count], [cluster, *by, *self.folds]

    def _everywhere(self, name: str, flag: str) -> list[Place]:
        places = [Place(table, index) for table in self.tables if (index := table.find(name)) is not None]
        return places or [Place(self.tables[0], self.tables[0].index(name, flag))]

    def _find_ids(self, options: Predictions, needs: Needs, has_truth: bool) -> list[Place]:
        if options.id:
            ids = [Place(table, table.index(options.id, "--id")) for table in self.tables]
        elif len(self.tables) > 1 or needs.independent_rows or needs.folds:
            ids = [Place(table, index) for table in self.tables if (index := roles.find_id(table, None)) is not None]
        else:
            ids = []
        if has_truth and len(ids) < len(self.tables):
            shared = [name for name in self.tables[0].columns if name and name in self.tables[-1].columns]
            raise UsageError(
                "--truth joins two files on an id column that both have. Name it with --id.",
                ["--id", shared[0] if shared else advice.PLACEHOLDER],
            )
        return ids if len(self.tables) > 1 or needs.independent_rows or needs.folds else []

    @property
    def joins_on_id(self) -> bool:
        return len(self.ids) == len(self.tables) > 1

    def _find_labels(self, tables: list[Table], options: Predictions) -> list[Place]:
        """Every table's own truth. With ids to join on, only the first needs one."""
        labels: list[Place] = []
        for table in tables:
            taken = [] if options.truth else [table.find(name) for name in (*options.score, *options.pred)]
            is_optional = bool(labels) and self.joins_on_id
            if options.label and is_optional:
                index = table.find(options.label)
            else:
                index = roles.find(table, "label", options.label, taken)
            if index is not None:
                labels.append(Place(table, index))
            elif not is_optional:
                raise advice.no_label(
                    table, taken, not (options.score or options.pred or options.proba or options.truth)
                )
        return labels

    def wanted(self, plan: Plan) -> dict[Table, Wanted]:
        wanted = {table: Wanted() for table in self.tables}
        outcomes = list(self.labels)
        for source, model in zip(self.sources, plan.models, strict=True):
            outcomes += [] if model.pred is None else [Place(source.table, model.pred)]
            wanted[source.table].numbers |= set() if model.score is None else {model.score}
            wanted[source.table].numbers |= {tuple(index for _, index in model.proba)} if model.proba else set()
        for table, index in outcomes:
            (wanted[table].numbers if plan.task == "regression" else wanted[table].classes).add(index)
        for table, index in chain(*self.shared_numbers):
            wanted[table].numbers.add(index)
        for table, index in chain(*self.shared_keys):
            wanted[table].keys.add(index)
        for table, index in self.ids:
            wanted[table].texts.add(index)
        return wanted

    @property
    def required_keys(self) -> list[Place]:
        """The key columns in which an empty cell is a missing value."""
        return [*filter(None, [self.cluster]), *(place for places in self.folds for place in places)]

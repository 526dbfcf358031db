"""Taking inner columns out of nested values. A format is asked only for the fields in use."""

from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

import polars as pl

from evalcli.formats.cells import as_cell, decoded, nested_value
from evalcli.formats.frames import as_requested
from evalcli.formats.part import REPEATS, ParsedRows, Request, RowBlock, key
from evalcli.formats.paths import Entry, InnerColumn, Step, child

# It starts a cell that stands for a list or map of the wrong size, and the rest of that cell says so.
MISFIT = "\ufdd1"


class _Wish(NamedTuple):
    """What is left of the way to an inner column."""

    place: int
    steps: tuple[Step, ...]
    leaf: pl.DataType
    siblings: tuple[str, ...]


class Unnesting:
    """A request that may name inner columns, as one that a format can serve."""

    def __init__(self, request: Request, inner: Mapping[int, InnerColumn], source: str) -> None:
        self.request, self.inner, self.source = request, inner, source
        self.wishes: dict[int, list[_Wish]] = defaultdict(list)
        for at in filter(inner.__contains__, request.columns):
            self.wishes[inner[at].root].append(_Wish(at, inner[at].steps, _leaf(at, request), inner[at].siblings))
        own = request.without(inner)
        shapes = dict(own.shapes) | {
            at: pl.String() if at in own.shapes else _shape(wishes)
            for at, wishes in self.wishes.items()
            if at not in own.texts | own.numbers
        }
        self.outer = own._replace(texts=own.texts.union(self.wishes.keys() - shapes), shapes=shapes)

    def applied(self, frame: pl.DataFrame) -> pl.DataFrame:
        found = [
            self._as_requested(at, values).alias(key(at))
            for root, own in self.wishes.items()
            for at, values in _taken_out(frame[key(root)], own).items()
        ]
        kept = [*map(key, self.request.columns), *([REPEATS] if REPEATS in frame else [])]
        return frame.hstack(found)[kept]

    def _as_requested(self, place: int, values: pl.Series) -> pl.Series:
        if place not in self.request.texts | self.request.numbers:
            return values
        return as_requested(values.alias(self.inner[place].name), place not in self.request.texts, self.source)


def _leaf(place: int, request: Request) -> pl.DataType:
    return pl.String() if place in request.texts else request.shapes.get(place, pl.Float64())


class NestedBlock(RowBlock):
    def __init__(self, block: RowBlock, inner: Mapping[int, InnerColumn], source: str) -> None:
        self._block, self._inner, self._source = block, inner, source

    def parse(self, request: Request) -> ParsedRows:
        unnesting = Unnesting(request, self._inner, self._source)
        frame, problem = self._block.parse(unnesting.outer)
        return ParsedRows(unnesting.applied(frame), problem)

    def offset(self, row: int) -> int:
        return self._block.offset(row)

    def length(self) -> int:
        return self._block.length()


def inner_values(root: pl.Series, steps: tuple[Step, ...]) -> pl.Series:
    return _taken_out(root, [_Wish(0, steps, pl.String(), ())])[0]


def _by_step(wishes: list[_Wish]) -> dict[Step, list[_Wish]]:
    by_step = defaultdict(list)
    for wish in wishes:
        if wish.steps:
            by_step[wish.steps[0]].append(wish._replace(steps=wish.steps[1:]))
    return by_step


def _siblings(wishes: list[_Wish]) -> tuple[str, ...]:
    return next((wish.siblings for wish in wishes if len(wish.steps) == 1 and wish.siblings), ())


def _shape(wishes: list[_Wish]) -> pl.DataType:
    """The type that holds what is wished for and no more. Text serves where no other does."""
    if not all(wish.steps for wish in wishes):
        return wishes[0].leaf if all(wish.leaf == wishes[0].leaf and not wish.steps for wish in wishes) else pl.String()
    by_step = _by_step(wishes)
    # As a struct, a map would hide any key that its first rows lack.
    if _siblings(wishes) and isinstance(next(iter(by_step)), str):
        return pl.String()
    return _container(by_step)


def _container(by_step: dict[Step, list[_Wish]]) -> pl.DataType:
    first, inside = next(iter(by_step)), [wish for own in by_step.values() for wish in own]
    if len(set(map(type, by_step))) > 1:
        return pl.String()
    if isinstance(first, str):
        return pl.Struct({str(step): _shape(own) for step, own in by_step.items()})
    if isinstance(first, Entry):
        return pl.List(pl.Struct({first.key_field: pl.String, first.value_field: _shape(inside)}))
    return pl.List(_shape(inside))


def _taken_out(values: pl.Series, wishes: list[_Wish]) -> dict[int, pl.Series]:
    found = {wish.place: values for wish in wishes if not wish.steps}
    if not (by_step := _by_step(wishes)):
        return found
    siblings = _siblings(wishes)
    children, sizes = (_from_text if values.dtype == pl.String else _from_typed)(values, by_step, siblings)
    for inside, own in zip(children, by_step.values(), strict=True):
        found |= _taken_out(inside, own)
    if siblings and (misfits := ((sizes != len(siblings)) & (sizes > 0)).fill_null(False)).any():
        problems = f"{MISFIT}the row has " + sizes.cast(pl.String) + f" values here, but others have {len(siblings):,}"
        for wish in (it for it in wishes if it.siblings):
            found[wish.place] = problems.zip_with(misfits, found[wish.place].cast(pl.String))
    return found


def _from_text(
    cells: pl.Series, by_step: dict[Step, list[_Wish]], siblings: tuple[str, ...]
) -> tuple[list[pl.Series], pl.Series]:
    """The values one step in, for each step; and how many members each row has."""
    shape = _container(by_step)
    if shape != pl.String and (values := decoded(cells, shape)) is not None:
        children, sizes = _from_typed(values, by_step, siblings)
        if not (siblings and isinstance(shape, pl.Struct)):
            return children, sizes
        if (cells.str.count_matches(":", literal=True) == len(siblings) + "".join(siblings).count(":")).all():
            return children, sizes
    parsed = [nested_value(cell) for cell in cells]
    children = [pl.Series([as_cell(child(value, step)) for value in parsed], dtype=pl.String) for step in by_step]
    return children, pl.Series([len(value or ()) for value in parsed], dtype=pl.UInt32)


def _from_typed(
    values: pl.Series, by_step: dict[Step, list[_Wish]], siblings: tuple[str, ...]
) -> tuple[list[pl.Series], pl.Series]:
    steps = list(by_step)
    if isinstance(values.dtype, pl.Map):
        values, steps = values.map.entries(), [Entry("key", "value", str(step)) for step in steps]
    if isinstance(values.dtype, pl.Array):
        values = values.arr.to_list()
    if not isinstance(values.dtype, pl.List):
        fields = values.struct.fields if isinstance(values.dtype, pl.Struct) else []
        nothing = pl.Series(dtype=pl.String).clear(len(values))
        children = [values.struct.field(str(step)) if step in fields else nothing for step in steps]
        return children, pl.repeat(len(fields), len(values), eager=True)
    sizes, width = values.list.len(), len(siblings)
    if width and steps == list(range(width)) and (sizes == width).sum() == len(values):
        flat = values.explode()
        return [flat.gather_every(width, place) for place in range(width)], sizes
    return [_from_list(values, step) for step in steps], sizes


def _from_list(values: pl.Series, step: Step) -> pl.Series:
    if isinstance(step, int):
        return values.list.get(step, null_on_oob=True)
    assert isinstance(step, Entry)
    name = pl.element().struct.field(step.key_field).cast(pl.String)
    named = values.list.filter((name == step.name) | (name == f"{step.name}.0"))
    return named.list.first().struct.field(step.value_field)

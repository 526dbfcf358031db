"""Seeded generators for the parsers. Each case asserts its own property; benchmarks/fuzz.py runs many more."""

import csv
import io
import json
import random
from contextlib import suppress
from itertools import accumulate
from pathlib import Path
from xml.etree import ElementTree

import pytest

import evalcli
from evalcli.cli.app import parse
from evalcli.cli.catalog import CATALOG
from evalcli.formats.careful import read_carefully
from evalcli.formats.opening import open_table
from evalcli.formats.part import Request
from evalcli.formats.regularity import last_row_end
from evalcli.options.declare import flag
from evalcli.options.shared import InputOptions
from evalcli.report.formats import rendered

TEXTS = ["a", "b c", 'say "hi"', "x,y", "x;y", "l1\nl2", "é漢", "", "x^", "#", "=1+1", "a|b", "\t."]
JUNK = [
    *'",;\n\r\t |.-e0 19%',
    "\r\n",
    "\x00",
    "\xff",
    "NA",
    "inf",
    "1e999",
    "label",
    "Total",
    '""',
    "\ufeff",
    "{",
    "1,234",
]
WORDS = [
    *"()[]@=._<>, -",
    "auc",
    "f",
    "1",
    "0.5",
    "recall",
    "fpr",
    "macro",
    "top",
    "accuracy",
    ">=",
    "low",
    "min",
    "p",
    "rmse",
    "1e999",
    "\n",
]
YAML = [
    *":-[]{},&*!|>'\"#? \n",
    "\n  ",
    ": ",
    "metrics",
    "score",
    "columns",
    "label",
    "auc",
    "split",
    "kfold",
    "a",
    "1",
    "<<",
    "\t",
    "---",
    "require",
]
SEEDS = [
    "id,label,score,g\n1,1,0.8,a\n2,1,0.4,b\n3,0,0.5,a\n4,0,0.1,b\n5,1,0.5,a\n6,0,0.3,b\n",
    'id;label;pred;g\n1;1,5;2;"a"\n2;2,5;2,25;b\n3;4;3;a\n4;7;5,5;b\n',
    "label,p_a,p_b,p_c,g\na,.5,.3,.2,1\nb,.1,.8,.1,2\nc,.2,.2,.6,3\na,.3,.4,.3,4\n",
    '{"label": "yes", "pred": "no", "g": 1}\n{"label": "no", "pred": "no", "g": 2}\n'
    '{"label": "yes", "pred": "yes", "g": 3}\n',
]
CALLS = [
    (evalcli.score, {}),
    (evalcli.score, {"drop_missing": True, "by": "g", "ci": True, "resamples": 20}),
    (evalcli.score, {"drop_missing": True, "count": "id", "plot": True}),
    (evalcli.sweep, {"drop_missing": True}),
    (evalcli.curve, {"by": "g", "kind": "roc,pr,calibration,cost,decision,gain"}),
    (evalcli.curve, {}),
    (evalcli.diagnose, {"drop_missing": True}),
    (evalcli.split, {"kfold": 2, "force": True, "output": "out.txt"}),
    (evalcli.split, {"holdout": 0.5, "group": "g", "drop_missing": True, "force": True, "output": "out.txt"}),
    (evalcli.split, {"holdout": 0.5, "time": "g", "force": True, "output": "out.txt"}),
    (evalcli.fit, {"model": "concept"}),
    (lambda path, **options: evalcli.compare(path, path, **options), {"resamples": 20, "drop_missing": True}),
]


NESTED_JUNK = [*"[]{}:'\\", "null", "[]", "{}", "true", "7", '"x"', "[1]", "2026-01-01"]
RECORDS = [
    {
        "id": at // 2,
        "label": at % 2,
        "probs": [1 - at / 8, at / 8],
        "ok": at > 1,
        "tags": ["a", "b"][: at % 3],
        "out": {
            "m": {"0": 0.25, "1": 0.75},
            "e": [{"label": 1, "p": 0.5}, {"label": 0, "p": 0.5}],
            "t": ["b"],
            "ts": f"2026-0{at + 1}-03 10:00",
        },
    }
    for at in range(4)
]
ON_RECORDS = [
    {"cluster": "id"},
    {"proba": "out.m", "where": "out.ts > 2026-01-20", "cluster": "id"},
    {"proba": "out.e", "where": "probs.1 != 0.25", "id": "out.ts"},
    {"value": "ok"},
    {"value": "probs.0", "missing_as": 0},
    {"label": "tags", "pred": "out.t", "id": "out.ts"},
    {"query": "id", "id": "out.ts", "score": "probs.1"},
]
SHAPES = [
    ("".join(json.dumps(it) + "\n" for it in RECORDS), ON_RECORDS),
    (json.dumps(RECORDS), ON_RECORDS),
    (",".join(RECORDS[0]) + "".join("\n" + ",".join(f'"{it}"' for it in row.values()) for row in RECORDS), ON_RECORDS),
    (
        "1 Q0 a 1 0.9 x\n1 Q0 b 2 0.9 x\n1\tQ0  c 3 0.1 x\n2 Q0 b 1 5 x\n",
        [{"truth": "qrels"}, {"truth": "qrels", "where": "rank < 3"}],
    ),
    (
        '"label" "pred" "ts"\n"1" "a|b" "a" 2026-01-01\n"2" "b" "" 2026-02-01\n"3" "a" "a" NA\n',
        [{"tags": "|"}, {"where": "ts != (missing)"}],
    ),
]


def any_json_array_reads_as_python_reads_it(chance: random.Random):
    def value(depth):
        if depth and chance.random() < 0.5:
            items = [value(depth - 1) for _ in range(chance.randint(0, 3))]
            return chance.choice([items, {f"{at}],": it for at, it in enumerate(items)}])
        return "".join(chance.choices([*TEXTS, *NESTED_JUNK], k=3))

    rows = [{"x": value(3), "v": chance.random(), "y": value(1)} for _ in range(chance.randint(1, 9))]
    Path("f.csv").write_text(
        json.dumps(rows, indent=chance.choice([None, 0, "\t"]), ensure_ascii=chance.random() < 0.5), "utf-8"
    )
    assert evalcli.score("f.csv", value="v").metrics["mean"] == pytest.approx(sum(it["v"] for it in rows) / len(rows))


def any_condition_or_slice_is_read_or_refused(chance: random.Random):
    Path("f.csv").write_text(SHAPES[0][0])
    column = chance.choice(["id", "ok", "out.ts", "out", "probs.1", "out.t.0", "'id'", "out.e.1"])
    text = "".join(
        chance.choices([*WORDS, *NESTED_JUNK, "(missing)", "!", "T10:00", "Z", "q2", "month"], k=chance.randint(1, 2))
    )
    with suppress(evalcli.UsageError):
        result = evalcli.score("f.csv", where=column + chance.choice(["==", " != ", "<", " >= ", ""]) + text)
        assert result.rows + result.filtered == 4
    with suppress(evalcli.UsageError):
        assert (
            sum(it.rows for it in evalcli.score("f.csv", by=f"{column}:{chance.choice([text, 'q2', 'week'])}").groups)
            == 4
        )


def any_dialect_reads_alike(chance: random.Random):
    rows = [
        [chance.choice(TEXTS), it % 2, chance.randint(0, 99) / 100, chance.choice(TEXTS)]
        for it in range(chance.randint(2, 30))
    ]
    delimiter, comma = chance.choice(",;\t|"), chance.random() < 0.3
    text = io.StringIO()
    quoting = chance.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    writer = csv.writer(text, delimiter=delimiter, quoting=quoting, lineterminator=chance.choice(["\n", "\r\n"]))
    table = [
        ["note", "label", "score", "other"],
        *([a, y, str(s).replace(".", ",") if comma else s, b] for a, y, s, b in rows),
    ]
    for row in table:
        writer.writerow(row)
        text.write(chance.choice(["\n", "\r\n", delimiter * 3 + "\n"]) if chance.random() < 0.05 else "")
    encoding = chance.choice(["utf-8", "utf-8-sig", "utf-16"])
    Path("f.csv").write_bytes(text.getvalue().encode(encoding))
    brier = sum((y - s) ** 2 for _, y, s, _ in rows) / len(rows)
    assert evalcli.score("f.csv", metrics="brier").metrics["brier"] == pytest.approx(brier)
    evalcli.split("f.csv", kfold=2, force=True)
    with open("f.split.csv", encoding=encoding, newline="") as file:
        assert [row[:-1] for row in csv.reader(file, delimiter=delimiter)] == [list(map(str, row)) for row in table]


def a_damaged_file_never_crashes(chance: random.Random):
    check_damaged(chance, chance.choice(SEEDS), JUNK, *chance.choice(CALLS))


def a_damaged_file_of_another_shape_never_crashes(chance: random.Random):
    text, calls = chance.choice(SHAPES)
    Path("qrels").write_text("1 0 a 1\n1 0 c 2\n2 0 a 1\n3 0 b 0\n")
    function, options = (
        chance.choice([evalcli.score, evalcli.score, evalcli.diagnose, against_itself]),
        chance.choice(calls),
    )
    if function is evalcli.score:
        options = options | {"ci": True, "resamples": 20}
    check_damaged(chance, text, [*JUNK, *NESTED_JUNK * 2], function, options | {"drop_missing": chance.random() < 0.5})


def against_itself(path, **options):
    return evalcli.compare(path, path, resamples=20, **options)


def check_damaged(chance, text, junk, function, options):
    for _ in range(chance.randint(1, 4)):
        at = chance.randrange(len(text) + 1)
        text = text[:at] + chance.choice(["", *junk]) + text[at + chance.choice([0, 0, 1, 3, 40]) :]
    Path("f.csv").write_bytes(text.encode(chance.choice(["utf-8", "utf-8", "latin-1"]), "replace"))
    with suppress(evalcli.UsageError):
        result = function("f.csv", **options)
        assert 0 < result.rows <= len(text.splitlines()) or "count" in options or text.startswith("[")
        reports = {name: "".join(rendered(result, name)) for name in ("json", "csv", "markdown", "junit")}
        assert json.loads(reports["json"]) == result.to_dict()
        assert len({len(row) for row in csv.reader(io.StringIO(reports["csv"]))}) <= 1
        assert reports["markdown"].startswith("### f.csv")
        assert f"{result.rows:,} row" in ElementTree.fromstring(reports["junit"]).findtext("*/system-out")


def any_metric_name_or_rule_is_read_or_refused(chance: random.Random):
    Path("f.csv").write_text(chance.choice(SEEDS[:3]))
    text = "".join(chance.choices(WORDS, k=chance.randint(1, 5)))
    with suppress(evalcli.UsageError):
        assert evalcli.score("f.csv", metrics=text).metrics
    with suppress(evalcli.UsageError):
        assert len(evalcli.score("f.csv", by="g", resamples=20, require=text + chance.choice(["", ">0.5"])).gates) == 1


def any_config_is_read_or_refused(chance: random.Random):
    text = "columns: {label: label}\nmetrics: [auc, f1]\nscore:\n  threshold: 0.3\n  require: ['auc > 0.5']\n"
    for _ in range(chance.randint(1, 4)):
        at = chance.randrange(len(text))
        text = text[:at] + chance.choice(YAML) + text[at + chance.choice([0, 1, 8]) :]
    Path("c.yaml").write_text(text)
    Path("f.csv").write_text(SEEDS[0])
    with suppress(evalcli.UsageError):
        assert evalcli.score("f.csv", config="c.yaml").rows == 6


def every_flag_arrives_as_it_was_typed(chance: random.Random):
    command = CATALOG[chance.choice(["score", "split", "compare"])]
    words, typed = [command.name, "a.csv"], {}
    for name, option in chance.sample(list(command.flags.items()), 4):
        value, times = chance.choice(["x", "-", "-1", "a b", "k=v", "", "nan", "[b]"]), chance.randint(1, 2)
        spelling = chance.choice([flag(name), option.short or flag(name)])
        words += ([spelling] if option.is_switch else [spelling, value]) * times
        typed[name] = option.is_switch or ([value] * times if option.many else value)
    if chance.random() < 0.5:
        words.append(words.pop(1))
    assert parse(words) == (command, ["a.csv"], typed)


def a_block_is_cut_where_its_last_whole_row_ends(chance):
    delimiter = chance.choice(",; ")

    def cell():
        if chance.random() < 0.3:
            return chance.choice(["1", "a", '12"', 'a"b"', 'a""'])
        text = "".join(chance.choices(['""', "\n", "a", " ", delimiter], k=chance.randrange(6)))
        return f'{chance.choice(["", " "])}"{text}"'

    rows = [delimiter.join(cell() for _ in range(chance.randint(1, 3))) + "\n" for _ in range(6)]
    text, ends = "\n" + "".join(rows), list(accumulate(map(len, rows), initial=1))
    for size in (place + 1 for place, letter in enumerate(text) if letter == "\n"):
        assert last_row_end(text[:size].encode(), delimiter) == max(end for end in ends if end <= size), text[:size]


def untidy_text_reads_as_the_csv_module_reads_it(chance):
    plain = ["a", "", '12" pipe', 'a"b"', "5%", "%b", " c"]
    quoted = ['"a"', ' "x,y"', '  "p""q"', '"l1\n\nl2"', '""', '"b" ', '" d"']
    cells = plain + quoted + chance.choice([[], [], ['"open', '"a"b', '"a" "b"', "x,y"]])
    rows = [f"{chance.choice(cells)},{at},{chance.choice(cells)}" for at in range(chance.randint(1, 6))]
    ends = chance.choices(["\n", "\r\n", "\n\n", "\n , ,\r\n"], k=len(rows))
    Path("f.csv").write_bytes(("x,n,y\n" + "".join(map(str.__add__, rows, ends))).encode())
    part = open_table("f.csv", InputOptions(delimiter=",", skip_rows=0)).parts[0]
    request = Request(frozenset(range(3)))
    for block in part.blocks(request):
        expected = read_carefully(block.text, part.quotes, part.columns, "utf-8")
        frame, problem = block.parse(request)
        assert problem == expected.problem
        found = [[(cell or "").strip() for cell in row] for row in frame.rows()]
        assert found == [[cell.strip() for cell in row.cells] for row in expected.rows]
        if problem is None:
            written = ["".join(expected.lines[row.start : row.end]).rstrip("\r\n") for row in expected.rows]
            assert block.records(len(frame)).to_list() == written


def any_text_beside_a_nan_in_json_lines_stays_as_it_is(chance):
    words = ['":NaN,', '": NaN}', ":Infinity,", "NaN", "\\", '"', "a"]
    rows = [
        {"g": f"<{''.join(chance.choices(words, k=2))}>", "v": at, "w": float(chance.choice(["nan", "inf", "-inf"]))}
        for at in range(chance.randint(1, 3))
    ]
    separators = chance.choice([None, (",", ":")])
    Path("f.csv").write_text("".join(json.dumps(row, separators=separators) + "\n" for row in rows))
    request = Request(frozenset([0, 2]))
    (block,) = open_table("f.csv", InputOptions()).parts[0].blocks(request)
    assert block.parse(request).frame.rows() == [(row["g"], json.dumps(row["w"])) for row in rows]


CASES = [
    untidy_text_reads_as_the_csv_module_reads_it,
    any_text_beside_a_nan_in_json_lines_stays_as_it_is,
    a_block_is_cut_where_its_last_whole_row_ends,
    any_dialect_reads_alike,
    a_damaged_file_never_crashes,
    a_damaged_file_of_another_shape_never_crashes,
    any_json_array_reads_as_python_reads_it,
    any_condition_or_slice_is_read_or_refused,
    any_metric_name_or_rule_is_read_or_refused,
    any_config_is_read_or_refused,
    every_flag_arrives_as_it_was_typed,
]

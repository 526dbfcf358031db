"""Seeded generators for the parsers. Each case asserts its own property; benchmarks/fuzz.py runs many more."""

import csv
import io
import json
import random
from contextlib import suppress
from pathlib import Path
from xml.etree import ElementTree

import pytest

import evalcli
from evalcli.cli.app import parse
from evalcli.cli.catalog import CATALOG
from evalcli.options.declare import flag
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
    (evalcli.curve, {"by": "g", "kind": "roc,pr,calibration"}),
    (evalcli.split, {"kfold": 2, "force": True, "output": "out.txt"}),
    (evalcli.split, {"holdout": 0.5, "group": "g", "drop_missing": True, "force": True, "output": "out.txt"}),
    (evalcli.split, {"holdout": 0.5, "time": "g", "force": True, "output": "out.txt"}),
    (evalcli.fit, {"model": "concept"}),
    (lambda path, **options: evalcli.compare(path, path, **options), {"resamples": 20, "drop_missing": True}),
]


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
    text = chance.choice(SEEDS)
    for _ in range(chance.randint(1, 4)):
        at = chance.randrange(len(text) + 1)
        text = text[:at] + chance.choice(["", *JUNK]) + text[at + chance.choice([0, 0, 1, 3, 40]) :]
    Path("f.csv").write_bytes(text.encode(chance.choice(["utf-8", "utf-8", "latin-1"]), "replace"))
    function, options = chance.choice(CALLS)
    with suppress(evalcli.UsageError):
        result = function("f.csv", **options)
        assert 0 < result.rows <= len(text.splitlines()) or "count" in options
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


CASES = [
    any_dialect_reads_alike,
    a_damaged_file_never_crashes,
    any_metric_name_or_rule_is_read_or_refused,
    any_config_is_read_or_refused,
    every_flag_arrives_as_it_was_typed,
]

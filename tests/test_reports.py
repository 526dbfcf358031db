import csv
import json
import re
from pathlib import Path
from xml.etree import ElementTree

import polars as pl
import pytest
from conftest import FOUR_ROWS, SAMPLES, write
from markdown_it import MarkdownIt
from rich.cells import cell_len

import evalcli

NAMES = ["<script>x</script>", "=1+1", "[bold]x[/red]", "\x1b[2Jx", "a|b", "*x* `y` [z](u)", "$\\frac{$", "-5", "漢字"]
COMMANDS = [
    "score sample_data/preds.csv --ci --plot --by fold --require 'auc > 0.9'",
    "score sample_data/iris_preds.csv --plot",
    "score sample_data/diabetes_preds.csv --ci",
    "curve sample_data/preds.csv sample_data/old_preds.csv --kind roc,pr,calibration",
    "sweep sample_data/preds.csv --metrics precision,recall,f1,f2,mcc,kappa,youden,npv",
    "compare sample_data/old_preds.csv sample_data/preds.csv --metrics auc,f1,accuracy --by fold",
    "compare --results sample_data/benchmark.csv",
    "split sample_data/data.csv --kfold 5",
    "run configs/run_command.yaml",
    "fit sample_data/data.csv --model logit",
    "fit sample_data/parts.csv --label fits --model concept",
    "metrics",
]


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_writes_every_format(cli, project, command):
    outcome = cli(
        f"{command} --format json " + " ".join(f"--report r.{it}" for it in ("json", "csv", "md", "xml", "html"))
    )
    assert outcome.json == json.loads(Path("r.json").read_text())
    assert {"command", "version", "signature", "settings", "rows", "dropped", "notes", "gates"} <= set(outcome.json)
    rows = list(csv.reader(Path("r.csv").read_text().splitlines()))
    assert len(rows) > 1 == len(set(map(len, rows)))
    assert re.search("<table>|<pre>", MarkdownIt().enable("table").render(Path("r.md").read_text()))
    assert ElementTree.parse("r.xml").getroot().get("failures") == "0"
    assert not re.search(r'<script|src=|href="http', Path("r.html").read_text())


@pytest.mark.parametrize("command", [it for it in COMMANDS if not it.startswith("run")])
def test_output_fits_the_terminal_and_loses_no_number(cli, project, monkeypatch, command):
    numbers = set(re.findall(r"\d+\.\d{4,}", cli(command).out))
    for width in (60, 80, 120):
        monkeypatch.setenv("COLUMNS", str(width))
        text = cli(command).out
        assert numbers <= set(re.findall(r"\d+\.\d{4,}", text))
        assert max(map(cell_len, text.splitlines())) <= width
    assert cli(f"{command} --ascii").out.isascii()


def test_the_api_returns_what_the_command_prints(cli):
    path = SAMPLES / "preds.csv"
    for name, options in [("score", {"by": "fold"}), ("sweep", {"step": 0.01}), ("curve", {"kind": "roc"})]:
        printed = cli(f"{name} {path} --format json " + " ".join(f"--{key} {it}" for key, it in options.items())).json
        assert getattr(evalcli, name)(path, **options).to_dict() == printed


def test_users_text_stays_text(cli):
    pl.DataFrame(
        {"label": [1, 0] * len(NAMES), "score": [0.8, 0.3] * len(NAMES), "g": [it for it in NAMES for _ in "ab"]}
    ).write_csv("p.csv")
    for command in ("score p.csv --metrics auc --require 'auc.min > 1'", "curve p.csv"):
        outcome = cli(f"{command} --by g --report r.html --report r.csv --report r.md --report r.xml")
        assert "[bold]x[/red]" in outcome.out
        assert "\x1b" not in outcome.out + outcome.err + Path("r.csv").read_text()
        assert "<script>" not in Path("r.html").read_text()
        assert "<script>" in ElementTree.parse("r.xml").findtext("*/system-out")
    cli("score p.csv --metrics auc --by g --report r.csv --report r.md")
    cells = {row["g"] for row in csv.DictReader(Path("r.csv").read_text().splitlines())}
    assert {"'=1+1", "-5"} <= cells
    page = MarkdownIt().enable("table").render(Path("r.md").read_text())
    assert all(f">{text}<" in page for text in ("&lt;script&gt;x&lt;/script&gt;", "a|b", "*x* `y` [z](u)"))


def test_reports_are_written_when_a_gate_fails(cli):
    write("p.csv", FOUR_ROWS)
    assert (
        cli(
            "score p.csv --metrics f1 --require 'f1 > 0.9' --require 'f1 > 0' "
            "--report r.xml --report r.md --report r.html"
        ).status
        == 1
    )
    cases = ElementTree.parse("r.xml").findall("*/testcase")
    assert [(it.get("name"), it.find("failure") is not None) for it in cases] == [("f1 > 0.9", True), ("f1 > 0", False)]
    assert "FAIL" in Path("r.md").read_text().split("|")[0]
    assert Path("r.html").read_text().count("<svg") == 3


def test_without_matplotlib_a_page_has_the_text_drawing_and_a_figure_names_the_extra(cli, monkeypatch):
    for module in ("evalcli.report.as_html", "evalcli.errors"):
        monkeypatch.setattr(f"{module}.find_spec", lambda name: None)
    write("p.csv", FOUR_ROWS)
    cli("score p.csv --report r.html")
    assert "false positive rate" in Path("r.html").read_text().split("<pre")[1]
    assert 'pip install ".[plots]"' in cli("curve p.csv -o f.png").err


@pytest.mark.parametrize("report", ["r.txt", "nowhere/r.json", "p.csv"])
def test_a_bad_report_path_stops_before_any_file_changes(cli, report, tmp_path):
    write("p.csv", FOUR_ROWS)
    assert cli(f"score p.csv --report good.json --report {report}").status == 2
    assert [path.name for path in tmp_path.iterdir()] == ["p.csv"]


def test_models_can_be_told_apart_without_colour(cli):
    drawing = (
        cli(f"curve {SAMPLES / 'old_preds.csv'} {SAMPLES / 'preds.csv'} --kind roc")
        .out.split("└")[0]
        .split("true positive rate")[1]
    )
    assert "A" in drawing
    assert "B" in drawing
    assert re.search("[⠁-⣿]", drawing)


def test_a_perfect_curve_reaches_the_corners(cli):
    write("p.csv", "label,score\n1,0.9\n0,0.1\n")
    lines = cli("curve p.csv --kind roc --ascii").out.splitlines()
    assert "1.0 +" + "*" * 51 in lines
    assert "0.0 +*" in lines


def test_a_long_table_is_laid_out_as_a_short_one_is(cli, monkeypatch):
    write("p.csv", "label,score\n" + "".join(f"{row % 2},{row / 160}\n" for row in range(150)))
    long = cli("sweep p.csv --all").out
    monkeypatch.setattr("evalcli.report.terminal._MOST_SEPARATE_ROWS", 1000)
    assert long == cli("sweep p.csv --all").out
    assert long.count("\n") > 150


def test_junit_has_a_test_even_without_gates(cli):
    cli(f"score {write('p.csv', FOUR_ROWS)} --report r.xml")
    suite = ElementTree.parse("r.xml")
    assert (len(suite.findall(".//testcase")), suite.findall(".//failure")) == (1, [])


def test_many_slices_of_a_comparison_show_those_that_differ_and_csv_has_them_all(cli):
    write("p.csv", "g,label,a,b\n" + "".join(f"s{it},1,1,1\ns{it},0,0,{int(it == 77)}\n" for it in range(150)))
    line = "compare p.csv --pred a --pred b --by g --metrics accuracy"
    assert re.search(r"s77 .*1\.0000 .*0\.5000", cli(line).out)
    rows = [it for it in csv.DictReader(cli(f"{line} --format csv").out.splitlines()) if it["g"]]
    assert len(rows) == 150
    assert [(it["g"], it["rows"], it["diff"]) for it in rows if float(it["diff"])] == [("s77", "2", "-0.5")]

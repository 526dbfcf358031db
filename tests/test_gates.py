"""Ways to make a gate pass wrongly, each of which must fail or stop."""

import json
import os
import subprocess
from pathlib import Path

import pytest
from conftest import EVALCLI, FOUR_ROWS, ROOT, SAMPLES, process, write

import evalcli

SLICES = "label,score,country\n1,0.9,DE\n1,0.8,DE\n0,0.1,DE\n1,0.7,FR\n1,0.2,FR\n0,0.3,FR\n0,0.1,IS\n"
OLD, NEW = SAMPLES / "old_preds.csv", SAMPLES / "preds.csv"


@pytest.fixture(autouse=True)
def files(in_empty_folder):
    write("p.csv", FOUR_ROWS)
    write("s.csv", SLICES)


@pytest.mark.parametrize(
    ("rule", "status"),
    [
        ("auc>=0.75", 0),
        ("auc > 0.75", 1),
        ("auc <= 0.75", 0),
        ("auc >= 0.7500000000000001", 0),
        ("auc > 0.7499999999999999", 1),
        ("auc >= 0.75000001", 1),
        ("f0.5 >= 0.5", 0),
        ("recall@fpr=0.5 >= 1", 0),
        ("recall[0].high < 1", 0),
        ("rows >= 5", 1),
    ],
)
def test_rules_compare_unrounded_values(cli, rule, status):
    assert cli(f"score p.csv --require '{rule}'").status == status


@pytest.mark.parametrize(
    "rule",
    [
        "acu>=0.9",
        "auc=>0.9",
        "auc==0.9",
        "auc",
        "auc>=",
        "auc>=nan",
        "auc>=90%",
        "auc.lwo>=0.1",
        "auc>0.1 and f1>0.9",
        "0.5<auc<0.9",
        "",
        "auc.min>=0",
        "auc.diff>=0",
        "auc.p<0.05",
    ],
)
def test_a_rule_that_cannot_be_checked_stops(cli, rule):
    assert cli(f"score p.csv --require '{rule}'").status == 2


@pytest.mark.parametrize("rule", ["auc >= 0", "auc <= 1", "auc.low >= 0", "mcc < 2"])
def test_null_fails_either_way(cli, rule):
    write("p.csv", "label,score\n1,0.9\n1,0.8\n")
    assert cli(f"score p.csv --require '{rule}'").status == 1


def test_an_undefined_or_absent_group_fails(cli):
    gate = cli("score s.csv --by country --require 'recall.min >= 0' --format json").json["gates"][0]
    assert (gate["passed"], gate["value"], gate["group"]) == (False, None, {"country": "IS"})
    assert cli("score s.csv --by country --min-rows 99 --require 'recall.mean >= 0'").status == 1


def test_a_failed_gate_names_rule_value_and_group_on_stderr_too(cli):
    outcome = cli("score s.csv --by country --min-positives 1 --require 'recall.min>=0.8' --format json")
    assert (outcome.status, outcome.json["excluded"]) == (1, [{"country": "IS"}])
    assert "recall.min>=0.8: 0.5000 in country=FR" in outcome.err


def test_a_near_miss_is_not_rounded_onto_its_bound(cli):
    write("p.csv", "label,pred,n\n1,1,899999\n1,0,100001\n")
    assert "0.899999" in cli("score p.csv --count n --require 'recall >= 0.9'").err


def test_a_gate_on_the_best_group_gets_a_note(cli):
    assert "best group" in cli("score s.csv --by country --require 'accuracy.max >= 0.9'").err


def test_dropped_rows_stop_or_can_be_gated(cli):
    write("p.csv", FOUR_ROWS + "1,\n1,NaN\n")
    assert cli("score p.csv --require 'auc > 0.5'").status == 2
    outcome = cli("score p.csv --drop-missing --require 'dropped <= 1'")
    assert outcome.status == 1
    assert "Dropped 2 of 6" in outcome.err


def test_a_worse_model_fails_however_significant(cli):
    assert cli(f"compare {OLD} {NEW} --require 'auc.p < 0.05'").status == 0
    for rule in ("auc.p < 0.05", "log_loss.p < 0.05", "auc.diff >= 0", "auc.diff_low > -0.01"):
        assert cli(f"compare {NEW} {OLD} --clip 1e-6 --require '{rule}'").status == 1
    assert cli(f"compare {NEW} {OLD} --require 'auc.p > 0.05'").status == 2


def test_a_gate_holds_for_every_model_but_the_baseline():
    gates = evalcli.compare(OLD, NEW, OLD, require="auc >= 0.97").gates
    assert [gate.passed for gate in gates] == [True, False]


def test_gates_of_config_and_flags_add_up(cli):
    write("c.yaml", "require: ['f1 >= 0.9']\nscore: {require: ['auc >= 0.1']}\n")
    assert len(cli("score p.csv --config c.yaml --require 'ap > 0' --format json").json["gates"]) == 3
    assert cli("score p.csv --config c.yaml --config d.yaml").status == 2


def test_a_crash_is_not_a_pass_or_a_failed_gate(cli, monkeypatch):
    for crash in (ZeroDivisionError, SystemExit(1), SystemExit(0)):

        def explode(*_, crash=crash):
            raise crash

        monkeypatch.setattr("evalcli.commands.score.evaluate_score", explode)
        assert cli("score p.csv --require 'auc > 0'").status == 3


@pytest.mark.parametrize("rule", ["auc > 0.9", "auc > 0.1"])
def test_a_closed_pipe_is_neither(rule):
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run(
        [*EVALCLI, "score", "p.csv", "--require", rule, "--report", "r.json"], stdout=writer, stderr=subprocess.PIPE
    )
    os.close(writer)
    assert (done.returncode, done.stderr) == (-13 if os.name == "posix" else 141, b"")
    assert json.loads(Path("r.json").read_text())["gates"]


def test_the_real_command_exits_1_on_a_failed_gate():
    assert process("score - --require 'auc > 0.9'", stdin=FOUR_ROWS).status == 1


class TestBaseline:
    @pytest.fixture(autouse=True)
    def stored(self, files):
        evalcli.score("s.csv", metrics="roc_auc,accuracy,cost", by="country", cost_fp=1, cost_fn=1, report="old.json")

    def test_a_drop_fails_pooled_and_in_its_group(self):
        worse = write("w.csv", SLICES.replace("1,0.9,DE", "1,0.05,DE").replace("score", "prob"))
        rules = ["auc.diff >= -0.01", "accuracy.diff_min >= 0", "accuracy.diff_max >= 0"]
        gates = evalcli.score(worse, baseline="old.json", by="country", require=rules).gates
        assert [(it.passed, it.value, it.group) for it in gates] == [
            (False, pytest.approx(-0.25), None),
            (False, pytest.approx(-1 / 3), {"country": "DE"}),
            (True, 0, {"country": "FR"}),
        ]

    @pytest.mark.parametrize(
        ("text", "flags", "words"),
        [
            (SLICES + "1,0.9,DE\n", "", "--allow-different-rows"),
            (SLICES.replace("0,0.1,IS", "1,0.1,IS"), "", "class counts"),
            (SLICES, "--positive 0 --allow-different-rows", "positive"),
            (SLICES, "--require 'f1.diff >= 0'", "has no f1"),
            (SLICES, "--require 'cost.diff <= 0' --cost-fp 0 --cost-fn 0", "has no cost"),
            (SLICES, "--weight score", "--weight"),
            (SLICES.replace("IS", "FR"), "--by country --require 'accuracy.diff_min >= 0'", "country=IS"),
            (SLICES, "--report old.json", "replace the input"),
        ],
    )
    def test_what_does_not_compare_stops(self, cli, text, flags, words):
        outcome = cli(f"score {write('n.csv', text)} --baseline old.json --require 'auc.diff >= -1' {flags}")
        assert outcome.status == 2
        assert words in outcome.err

    @pytest.mark.parametrize("text", ["", "[]", '{"command": "score"}', '{"metrics": {"auc": "0.1"}}'])
    def test_another_file_is_no_baseline(self, cli, text):
        assert cli(f"score s.csv --baseline {write('bad.json', text)} --require 'auc.diff >= -1'").status == 2

    def test_a_baseline_stored_by_0_1_0_still_opens(self):
        stored = ROOT / "tests" / "stored" / "0.1.0" / "baseline.json"
        result = evalcli.score(NEW, baseline=stored, by="fold", require=["auc.diff >= 0", "f1.diff_max <= 0"])
        assert [gate.value for gate in result.gates] == [0, 0]

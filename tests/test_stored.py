"""What 0.1.0 wrote, from `split visits.csv --config project.yaml` and `run project.yaml --out out`."""

import json
import shutil
from pathlib import Path

import pytest
from conftest import ROOT

import evalcli


@pytest.fixture(autouse=True)
def stored(in_empty_folder):
    shutil.copytree(ROOT / "tests" / "stored" / "0.1.0", ".", dirs_exist_ok=True)


def stored_values():
    return {model["name"]: model["test"] for model in json.loads(Path("run.json").read_text())["models"]}


def test_the_config_gives_the_same_split_byte_for_byte(cli):
    assert cli("split visits.csv --config project.yaml -o again.csv").status == 0
    assert Path("again.csv").read_bytes() == Path("split.csv").read_bytes()


def test_the_split_opens_whole(cli):
    result = cli("score split.csv --score pressure --metrics auc --by fold --format json").json
    assert [group["rows"] for group in result["groups"]] == [20, 20, 20]


def test_held_out_predictions_give_the_stored_values():
    result = evalcli.score("out/logistic.csv", metrics="auc,accuracy", by="fold", require="auc.mean > 0")
    assert result.gates[0].value == pytest.approx(stored_values()["logistic"]["auc"])


def test_the_config_runs_to_the_same_values_over_its_earlier_results(cli):
    result = cli("run project.yaml --out out --format json").json
    assert [model["name"] for model in result["models"]] == list(stored_values())
    for model in result["models"]:
        assert model["test"] == pytest.approx(stored_values()[model["name"]])
    assert "sha256" in json.loads(Path("out/winner.json").read_text())

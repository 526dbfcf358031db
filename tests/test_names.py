"""When two spellings are one class or slice, and when a word is a class and not a missing value."""

import json
from pathlib import Path

import pytest
from conftest import write

import evalcli

MATCHES = ("exact", "loose")
ICD = "label,pred\n250.0,250.00\n250.00,250.0\nV58.6,V58.6\nE11.9,E11.9\nI10,I10\n"
VERSIONS = "label,pred\n3.1,3.10\n3.10,3.1\n3.9,3.9\n3.11,3.11\n3.8,3.8\n"
SENTIMENT = "label,pred\nnegative,none\npositive,positive\nnone,none\nnone,positive\nnegative,negative\n"
CITIES = "city,label,pred\nOslo,1,1\nOSLO,0,1\nBern,0,0\nOslo,0,0\nRome,1,1\nBern,1,1\n"


def accuracy(text, **options):
    return evalcli.score(write("p.csv", text), metrics="accuracy", **options).metrics["accuracy"]


@pytest.mark.parametrize("text", [ICD, VERSIONS])
def test_codes_that_are_equal_only_as_numbers_stop(text):
    with pytest.raises(evalcli.UsageError, match=r"equal as numbers.*--match") as stop:
        accuracy(text, task="multiclass")
    assert not stop.value.fix
    assert [accuracy(text, task="multiclass", match=it) for it in ("exact", "loose")] == [0.6, 1]


@pytest.mark.parametrize("pred", ["1.0 2.0 3.0 3.0", "1.00 2.00 3.00 3.00", "1e0 2 3 3"])
def test_whole_numbers_as_another_program_writes_them_are_the_same_classes(pred):
    assert accuracy("label,pred\n" + "".join(map("{},{}\n".format, [1, 2, 3, 1], pred.split()))) == 0.75


def test_none_beside_a_known_pair_is_never_dropped_by_an_offered_command():
    with pytest.raises(evalcli.UsageError, match=r"line 2.*--na-is-class") as stop:
        accuracy(SENTIMENT)
    assert not stop.value.fix
    assert [accuracy(SENTIMENT, na_is_class=True), accuracy(SENTIMENT, task="multiclass")] == [0.6, 0.6]


@pytest.mark.parametrize("pair", [("Oslo", "OSLO"), ("007", "7"), ("3.1", "3.10")])
def test_slices_that_may_be_one_stop(pair):
    path = write("p.csv", CITIES.replace("Oslo", pair[0]).replace("OSLO", pair[1]))
    with pytest.raises(evalcli.UsageError, match=r"'city'.*--match"):
        evalcli.score(path, by="city")
    sizes = {it: sorted(group.rows for group in evalcli.score(path, by="city", match=it).groups) for it in MATCHES}
    assert sizes == {"exact": [1, 1, 2, 2], "loose": [1, 2, 3]}


@pytest.mark.parametrize("line", ["split p.csv --kfold 2 --group city", "score p.csv --ci --cluster city"])
def test_groups_and_clusters_that_may_be_one_stop_too(cli, line):
    write("p.csv", CITIES)
    assert "--match" in cli(line).err
    assert cli(f"{line} --match loose").status == 0


def test_a_group_in_two_spellings_stays_in_one_fold():
    path = write("p.csv", CITIES)
    for seed in range(8):
        evalcli.split(path, kfold=3, group="city", match="loose", seed=seed, output="s.csv", force=True)
        rows = [line.split(",") for line in Path("s.csv").read_text().splitlines()]
        assert len({row[-1] for row in rows if row[0].lower() == "oslo"}) == 1


@pytest.mark.parametrize("cell", ['["a", "b"]', "['a']", "[1, 2]", "[0 1]", "[]", '{"a": 1}', "('a', 'b')"])
def test_a_list_in_a_cell_is_no_class(cell):
    quoted = '"' + cell.replace('"', '""') + '"'
    with pytest.raises(evalcli.UsageError, match=r"line 3.*list"):
        accuracy(f"label,pred\na,a\nb,{quoted}\nc,c\n")


@pytest.mark.parametrize("value", [["a"], {"a": 1}])
def test_a_list_in_json_is_no_class(value):
    with pytest.raises(evalcli.UsageError, match=r"line 1.*list"):
        accuracy(json.dumps({"label": value, "pred": value}) + "\n")


@pytest.mark.parametrize("names", [["[UNK]", "[PAD]", "cat"], ["[0,10]", "(10,20]", "(20,30]"]])
def test_brackets_alone_make_no_list(names):
    assert accuracy("label,pred\n" + "".join(f'"{it}","{names[0]}"\n' for it in names)) == 1 / 3

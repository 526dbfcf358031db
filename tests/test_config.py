import pytest
from conftest import FOUR_ROWS, SAMPLES, write

import evalcli


@pytest.fixture(autouse=True)
def predictions(in_empty_folder):
    write("p.csv", FOUR_ROWS)


def test_flags_beat_the_section_which_beats_the_top_level():
    top = write("top.yaml", "threshold: 0.2\nsplit: {kfold: 3}\n")
    section = write("section.yaml", "threshold: 0.2\nscore: {threshold: 0.3}\n")
    calls = [{"config": top}, {"config": section}, {"config": section, "threshold": 0.4}]
    assert [evalcli.score("p.csv", **it).settings["threshold"] for it in calls] == [0.2, 0.3, 0.4]


def test_a_flag_can_choose_another_scheme_or_turn_a_switch_off(cli):
    write("c.yaml", "split: {kfold: 5}\nci: TRUE\n")
    assert len(cli(f"split {SAMPLES / 'data.csv'} --config c.yaml --holdout 0.2 --format json").json["parts"]) == 1
    assert [
        bool(cli(f"score p.csv --config c.yaml {it} --format json").json["intervals"]) for it in ("", "--no-ci")
    ] == [True, False]


def test_values_are_read_as_a_flag_would_read_them():
    write("p.csv", "y,p\nno,0.002\nyes,0.0005\n")
    config = write(
        "c.yaml", "columns: {score: p}\npositive: no\nthreshold: 1e-3\nmetrics: f1, auc\ndrop-missing: yes\n"
    )
    assert evalcli.score("p.csv", config=config).metrics == {"f1": 1, "auc": 1}


def test_paths_are_relative_to_the_config(tmp_path):
    evalcli.score("p.csv", config=write("sub/c.yaml", "report: [r.json]\n"))
    assert (tmp_path / "sub" / "r.json").exists()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("metrcs: [auc]", r"c.yaml, line 1: unknown key 'metrcs'. Did you mean 'metrics'"),
        ("split: {kfolds: 3}", "'kfold'"),
        ("score: {kfold: 3}", "unknown key 'kfold'"),
        ("columns: {lable: y}", "'label'"),
        ("ci: true\nci: false", "line 2.*duplicate"),
        ("min_rows: 1\nmin-rows: 2", "line 2.*duplicate"),
        ("label: a\ncolumns: {label: b}", "duplicate"),
        ("threshold: nan", "must be a number"),
        ("positive:", "needs a value"),
        ("positive: [a, b]", "one value"),
        ("score:\n\tci: true", "line 2.*not valid YAML.*a tab"),
        ("- a", "keys with values"),
        ("", "empty"),
        ("a: " + "[" * 40 + "]" * 40, "32"),
        ("require: &a [*a]", "limit"),
        ("#" * (1 << 20) + "\n", "1 MiB"),
        ("require:\n- &a0 [x, x, x]\n" + "".join(f"- &a{n + 1} [*a{n}, *a{n}, *a{n}]\n" for n in range(25)), "aliases"),
    ],
    ids=range(17),
)
def test_a_bad_config_names_the_cause(text, message):
    with pytest.raises(evalcli.UsageError, match=message):
        evalcli.score("p.csv", config=write("c.yaml", text))


def test_only_run_executes_anything(tmp_path):
    text = "models: {m: {command: [touch, ran, '{predictions}']}}\nmetrics: !!python/object/apply:os.system [auc]\n"
    assert evalcli.score("p.csv", config=write("c.yaml", text)).metrics == {"auc": 0.75}
    assert not (tmp_path / "ran").exists()


def test_python_callers_get_the_same_checks():
    with pytest.raises(evalcli.UsageError, match="Did you mean 'metrics'"):
        evalcli.score("p.csv", metric="auc")
    with pytest.raises(evalcli.UsageError, match="--level must be"):
        evalcli.score("p.csv", level=95)


def test_an_error_says_which_of_its_flags_the_config_set(cli):
    write("c.yaml", "columns: {label: outcome}\n")
    assert "Here --label is the key 'label' of c.yaml." in cli("score p.csv --config c.yaml").err
    assert "c.yaml" not in cli("score p.csv --config c.yaml --label other").err


def test_an_offered_flag_keeps_what_the_config_lists(cli):
    write("d.csv", "y,x,after,name\n" + "".join(f"{at % 7},{at % 5},{at % 7},n{at}\n" for at in range(40)))
    write("c.yaml", "exclude: [after]\n")
    offered = cli("fit d.csv --model linear --config c.yaml").err.partition("Try: evalcli ")[2]
    assert list(cli(f"{offered.strip()} --format json").json["coefficients"]) == ["intercept", "x"]

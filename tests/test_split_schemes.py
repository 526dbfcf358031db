"""What every scheme promises, over random sizes, classes, groups and times."""

from collections import Counter
from decimal import ROUND_HALF_UP, Decimal
from itertools import pairwise

import numpy as np
import polars as pl
import pytest
from conftest import SAMPLES, process, write
from scipy import stats
from sklearn.model_selection import StratifiedGroupKFold

import evalcli
from evalcli.options.shared import Scheme
from evalcli.splitting.schemes import make_split
from evalcli.splitting.shuffle import Chance, Purpose
from evalcli.splitting.strata import RowsToSplit, Strata

each_seed = pytest.mark.parametrize("seed", range(25))


def population(seed):
    random = np.random.default_rng(seed)
    rows = int(random.integers(40, 300))
    shares = random.dirichlet(np.ones(random.integers(2, 6)))
    columns = {"label": random.choice(len(shares), rows, p=shares), "x": random.normal(size=rows)}
    columns |= {"g": np.append(np.arange(8), random.zipf(1.5, rows - 8) % 40), "t": random.integers(30, size=rows)}
    return pl.DataFrame(columns), int(random.integers(2, 8))


def assigned(frame, **options):
    return frame.hstack(evalcli.split(frame, **options).columns)


@each_seed
def test_folds_differ_by_at_most_one_overall_and_in_each_class(seed):
    frame, k = population(seed)
    out = assigned(frame, kfold=k, repeats=2, seed=seed)
    assert not out["fold_1"].equals(out["fold_2"])
    for part in [out, *out.partition_by("label")]:
        for column in ("fold_1", "fold_2"):
            counts = np.bincount(part[column], minlength=k + 1)
            assert (len(counts), counts[0]) == (k + 1, 0)
            assert np.ptp(counts[1:]) <= 1


@each_seed
def test_a_hold_out_is_the_exact_share_by_largest_remainder(seed):
    frame, _ = population(seed)
    share = Decimal(5 + seed) / 100
    out = assigned(frame, holdout=share, validation=7, seed=seed)
    test = int((share * len(frame)).quantize(1, ROUND_HALF_UP))
    assert Counter(out["split"]) == {"test": test, "validation": 7, "train": len(frame) - test - 7}
    for part in out.partition_by("label"):
        assert abs((part["split"] == "test").sum() - test * len(part) / len(frame)) < 1


@each_seed
def test_no_group_is_on_both_sides_and_no_part_is_empty(seed):
    frame, k = population(seed)
    for options, parts in [
        ({"kfold": k, "repeats": 2}, k),
        ({"holdout": 0.2, "validation": 0.1}, 3),
        ({"loo": True}, frame["g"].n_unique()),
    ]:
        for column in evalcli.split(frame, group="g", seed=seed, **options).columns:
            assert len(set(zip(frame["g"], column, strict=True))) == frame["g"].n_unique()
            assert column.n_unique() == parts


@each_seed
@pytest.mark.parametrize("gap", [0, 1])
def test_training_is_always_earlier_than_testing(seed, gap):
    frame, k = population(seed)
    times = sorted(set(frame["t"]))
    windows = evalcli.split(frame, kfold=min(k, 4), time="t", gap=gap).columns
    assert (windows == "test").fill_null(False).sum_horizontal().max() == 1
    for column in [*windows, *evalcli.split(frame, holdout=0.3, validation=0.2, time="t", gap=gap).columns]:
        spans = [frame["t"].filter(column == side) for side in ("train", "validation", "test") if side in column]
        assert spans[0].min() == times[0]
        assert all(times.index(late.min()) - times.index(early.max()) == gap + 1 for early, late in pairwise(spans))
        assert len(set(zip(frame["t"], column, strict=True))) == len(times)


@each_seed
def test_a_bootstrap_draws_as_many_as_there_are(seed):
    frame, _ = population(seed)
    plain = evalcli.split(frame, bootstrap=3, seed=seed)
    assert [(it.train, it.test) for it in plain.parts] == [
        (len(frame), (column == 0).sum()) for column in plain.columns
    ]
    for part in assigned(frame, bootstrap=1, stratify="label", seed=seed).partition_by("label"):
        assert part["draws_1"].sum() == len(part)
    by_group = assigned(frame, bootstrap=1, group="g", seed=seed).select("g", "draws_1").unique()
    assert len(by_group) == by_group["draws_1"].sum() == frame["g"].n_unique()


@pytest.mark.parametrize("grouped", [False, True])
def test_every_row_is_equally_likely_in_each_fold(grouped):
    strata = Strata(np.array([0, 0, 0, 0, 0, 0, 0, 1, 1, 1, 2]), [])
    rows = RowsToSplit(11, strata, True, np.array([0, 0, 0, 1, 1, 2, 3, 3, 4, 5, 6]) if grouped else None)
    folds = np.array([make_split(rows, Scheme(kfold=3, seed=seed)).columns[0] for seed in range(600)])
    assert min(stats.chisquare(np.bincount(column)[1:]).pvalue for column in folds.T) > 1e-3


def test_equal_remainders_favour_no_class():
    rows = RowsToSplit(15, Strata(np.arange(15) % 3, []), True)
    tested = sum(make_split(rows, Scheme(holdout=Decimal("0.3"), seed=seed)).columns[0] == 3 for seed in range(900))
    assert stats.chisquare(tested).pvalue > 1e-3


def test_groups_are_balanced_no_worse_than_by_scikit_learn():
    spreads = []
    for seed in range(20):
        frame = population(seed)[0].with_columns(pl.col("label") % 2)
        label, theirs = frame["label"].to_numpy(), np.zeros(len(frame), int)
        if min(np.bincount(label, minlength=2)) < 4:
            continue
        for fold, (_, test) in enumerate(StratifiedGroupKFold(4).split(label, label, frame["g"])):
            theirs[test] = fold
        ours = evalcli.split(frame, kfold=4, group="g").columns["fold"].to_numpy() - 1
        spreads.append(
            [
                np.mean([np.bincount(it[label == c], minlength=4).std() / (label == c).sum() for c in (0, 1)])
                for it in (ours, theirs)
            ]
        )
    assert np.mean(spreads, axis=0)[0] <= np.mean(spreads, axis=0)[1]


def test_a_continuous_column_goes_by_quantile_bins_and_columns_cross():
    frame = pl.DataFrame({"x": np.random.default_rng(0).permutation(400) / 7})
    frame = frame.with_columns(bin=(pl.col("x").rank() - 1) // 40, side=pl.col("x").rank() % 2)
    assert set(
        Counter(assigned(frame, kfold=4, stratify=["x", "side"]).select("bin", "side", "fold").rows()).values()
    ) == {5}


def mix(z):
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 % 2**64
    z = (z ^ z >> 27) * 0x94D049BB133111EB % 2**64
    return z ^ z >> 31


def documented_order(seed, purpose, repeat, size):
    golden = 0x9E3779B97F4A7C15
    state = mix((mix((seed + golden) % 2**64) + purpose * 2**32 + repeat) % 2**64)
    return sorted(range(size), key=lambda i: (mix((state + (i + 1) * golden) % 2**64) >> 32, i))


@pytest.mark.parametrize("seed", [0, 7, 2**64 - 1])
def test_the_documented_method_gives_the_same_folds(seed):
    frame, k = population(3)
    labels, first_seen = frame["label"].to_list(), list(dict.fromkeys(frame["label"]))
    for repeat, column in enumerate(evalcli.split(frame, kfold=k, repeats=2, seed=seed).columns):
        rows = sorted(documented_order(seed, 0, repeat, len(frame)), key=lambda row: first_seen.index(labels[row]))
        names = documented_order(seed, 1, repeat, k)
        assert column.gather(rows).to_list() == [names[place % k] + 1 for place in range(len(rows))]


# Released splits. A change to any of these breaks what people have stored and cited.
GOLDEN = {
    "--kfold 5": "2aa4b426a537d9cd",
    "--kfold 3 --repeats 2 --no-stratify": "7b862aebec767e9b",
    "--kfold 4 --stratify pressure --stratify label": "a029d79b3d04ae6a",
    "--holdout 0.25 --validation 0.1": "6296a54cf5e411d0",
    "--kfold 5 --group patient": "6cbd086fb46f3946",
    "--holdout 0.3 --group patient --repeats 2": "8df04885d60ec450",
    "--loo --group patient": "eb2c2b1c8fb732ff",
    "--bootstrap 3": "79a0bb845a05fe12",
    "--bootstrap 2 --stratify label": "096547e2cc40decb",
    "--bootstrap 2 --group patient": "065137cf48cd47bf",
    "--kfold 3 --time day --gap 2": "b26db30dac2d4f7d",
    "--holdout 0.2 --time day": "9b38e32bf7614a8c",
}


@pytest.mark.parametrize("flags", GOLDEN)
def test_a_seed_keeps_its_split(flags):
    for threads in ("1", "4"):
        outcome = process(
            f"split {SAMPLES / 'visits.csv'} {flags} --seed 7 --format json",
            POLARS_MAX_THREADS=threads,
            PYTHONHASHSEED=threads,
        )
        # The second run also shows that the bytes are the same, or it would ask for --force.
        assert (outcome.status, outcome.json["fingerprint"]) == (0, GOLDEN[flags])


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("", "Choose a scheme"),
        ("--kfold 2 --holdout 0.2", "one scheme"),
        ("--kfold 2 --validation 0.1", "needs --holdout"),
        ("--kfold 2 --gap 1", "needs --time"),
        ("--loo --repeats 2", "the same"),
        ("--bootstrap 2 --time day", "future"),
        ("--kfold 2 --time day --stratify label", "time alone"),
        ("--kfold 41 --group patient", "40 groups"),
        ("--holdout 0.001", "empty"),
        ("--holdout 0.6 --validation 0.4", "empty"),
        ("--holdout 0.2 --time day --gap 500", "--gap"),
        ("--holdout 1.5", "share"),
        ("--kfold 2 --repeats 5001", "10,000"),
    ],
)
def test_what_makes_no_sense_stops(cli, flags, words, tmp_path):
    outcome = cli(f"split {SAMPLES / 'visits.csv'} {flags}")
    assert (outcome.status, list(tmp_path.iterdir())) == (2, [])
    assert words in outcome.err


@pytest.mark.parametrize(
    ("early", "late"),
    [
        ("9", "10"),
        ("1700000000000000001", "1700000000000000002"),
        ("2024-01-31", "2024-02-01T00:00:01.5"),
        ("2024-01-01T12:00:00+05:00", "2024-01-01T08:00:00Z"),
        ("31/01/2024", "01/02/2024"),
        ("12/31/2023 11:59 PM", "1/2/2024 1:00 AM"),
        ("20231231", "20240101"),
        ("20231231T100000", "20240101T090000"),
        ("31.12.2023", "01.01.2024"),
        ("31 Jan 2024", "1 February 2024"),
        ("2024/01/31", "2024/02/01"),
    ],
)
def test_times_are_ordered_as_times(early, late):
    result = evalcli.split(write("d.csv", f"t,x\n{late},a\n{early},b\n"), holdout=1, time="t")
    assert result.columns["split"].to_list() == ["test", "train"]


@pytest.mark.parametrize(
    ("times", "message"),
    [
        (["01/02/2024", "02/01/2024"], "--time-format"),
        (["01.2024", "12.2023"], "--time-format"),
        (["01022024", "31122023"], "--time-format"),
        (["2024-01-01", "soon"], "line 3"),
        (["2024-01-01T00:00:00Z", "2024-01-01T05:00:00"], "line 3"),
        (["2024-01-01", ""], "line 3.*empty"),
    ],
)
def test_unclear_times_stop(times, message):
    with pytest.raises(evalcli.UsageError, match=message):
        evalcli.split(write("d.csv", "t,x\n" + "".join(f"{it},a\n" for it in times)), holdout=1, time="t")


def test_a_time_format_settles_it():
    path = write("d.csv", "t,x\n01/02/2024,a\n02/01/2024,b\n")
    assert evalcli.split(path, holdout=1, time="t", time_format="%d/%m/%Y").columns["split"].to_list() == [
        "test",
        "train",
    ]


def test_months_have_a_time_format_too():
    result = evalcli.split(write("d.csv", "t,x\n01.2024,a\n12.2023,b\n"), holdout=1, time="t", time_format="%m.%Y")
    assert result.columns["split"].to_list() == ["test", "train"]


def test_the_summary_teaches(cli):
    write("d.csv", "x,kind\n" + "1,a\n2,b\n" * 10 + "3,zebra\n")
    plain = cli("split d.csv --kfold 4")
    assert "--stratify could use 'x', 'kind'" in plain.err
    assert "Identical rows land on both sides (2 distinct)" in plain.err
    assert "'zebra'" in cli("split d.csv --kfold 4 --stratify kind --force").err
    assert "Identical" not in cli("split d.csv --kfold 3 --group x --force").err
    assert "36.8%" in cli("split d.csv --bootstrap 4 --force").out


@pytest.mark.parametrize("strata", [3, 70_000])
def test_the_order_is_the_same_however_many_strata_there_are(strata):
    codes, chance = np.arange(140_000) * 7 % strata, Chance(5, 0)
    plain = chance.order(Purpose.ORDER, len(codes))
    assert (chance.order(Purpose.ORDER, len(codes), codes) == plain[codes[plain].argsort(kind="stable")]).all()

"""Seeded inputs for the benchmarks: python inputs.py FOLDER NAME...

A name is SHAPE-ROWS.SUFFIX, such as distinct-1000000.csv. A file that exists is kept.
"""

import gzip
import shutil
import sys
from pathlib import Path

import numpy as np
import polars as pl

BLOCK_ROWS = 10_000_000
CITIES = ["Oslo, NO", "Rome, IT", "Tokyo", 'New York, "NY"']


def sigmoid(values):
    return 1 / (1 + np.exp(-values))


def distinct(random, rows, share=0.3):
    label = (random.random(rows) < share).astype(np.int8)
    return {"label": label, "score": sigmoid(random.normal(size=rows) + 1.5 * label - 1)}


def tied(random, rows):
    """Scores of three digits, text labels, and columns that are not used, one of them with quotes."""
    columns = distinct(random, rows)
    return {
        "id": np.arange(rows),
        "city": pl.Series(CITIES).gather(random.integers(4, size=rows)),
        "amount": random.gamma(2, 50, rows).round(2),
        "label": pl.Series(["no", "yes"]).gather(columns["label"]),
        "score": columns["score"].round(3),
    }


def two_models(random, rows):
    columns = distinct(random, rows)
    other = sigmoid(np.log(columns["score"] / (1 - columns["score"])) + random.normal(0, 0.02, rows))
    return {"label": columns["label"], "a": columns["score"], "b": other}


def classes(random, rows, count):
    label = random.integers(count, size=rows)
    odds = np.exp(random.normal(size=(rows, count)))
    odds[np.arange(rows), label] *= 8
    odds /= odds.sum(1, keepdims=True)
    return {"label": label} | {f"p_{place}": odds[:, place] for place in range(count)}


def predicted_classes(random, rows):
    label = random.integers(1000, size=rows)
    return {"label": label, "pred": np.where(random.random(rows) < 0.7, label, random.integers(1000, size=rows))}


def regression(random, rows):
    label = random.normal(100, 15, rows)
    return {"label": label, "pred": label + random.normal(0, 5, rows)}


def features(random, rows, width=20):
    columns = random.normal(size=(rows, width)).round(5)
    signal = columns @ np.linspace(-0.5, 0.5, width)
    return {f"x{place}": columns[:, place] for place in range(width)} | {
        "value": (signal + random.normal(size=rows)).round(5),
        "label": (random.random(rows) < sigmoid(signal)).astype(np.int8),
    }


def text_ids(random, rows):
    return "user-" + pl.Series(np.arange(rows) * 7919 + 10**12).cast(pl.String)


def shuffled_truth(random, rows):
    label = distinct(random, rows)["label"]
    return pl.DataFrame({"id": text_ids(random, rows), "label": label})[random.permutation(rows)].to_dict()


def long_text(random, rows):
    reviews = pl.Series([f'Review {n}: "fine", they said,\nand ' + "so on " * (20 + n) for n in range(50)])
    return {"text": reviews.gather(random.integers(50, size=rows))} | distinct(random, rows)


def in_one_column(random, rows, gather):
    frame = pl.DataFrame(classes(random, rows, 10)).rename(lambda name: name.removeprefix("p_"))
    return frame.select("label", probs=gather(pl.exclude("label"))).to_dict()


def mixed(random, rows):
    """Its three other columns mark the same 80% of the rows."""
    frame = pl.DataFrame(distinct(random, rows) | {"amount": random.integers(10_000, size=rows) / 100})
    split = pl.when(pl.col("amount") >= 20).then(pl.lit("test")).otherwise(pl.lit("train"))
    moment = pl.datetime(2026, 1, 1) + pl.duration(seconds=(pl.col("amount") * 86_400).cast(pl.Int64))
    return frame.with_columns(split=split, ts=moment).to_dict()


def replies(random, rows):
    frame = pl.DataFrame(distinct(random, rows)).with_columns(text=text_ids(random, rows) + " and so on" * 100)
    return frame.select("label", output=pl.struct("text", "score")).to_dict()


def harness_log(random, rows, skill):
    """Four samples of each question, in any order."""
    question = np.random.default_rng(int(100 * skill)).permutation(rows) // 4
    is_right = np.random.default_rng(int(200 * skill)).random(rows) < sigmoid(random.normal(skill, 1, rows)[question])
    frame = pl.DataFrame({"doc_id": question, "acc": is_right * 1.0, "subject": pl.Series(CITIES).gather(question % 4)})
    text = "Question " + pl.col("doc_id").cast(pl.String) + ": which of these is it?" * 8
    doc = pl.struct("subject", question=text, choices=pl.lit(["one", "two", "three", "four"]))
    return frame.select("doc_id", doc=doc, reply=pl.lit("It is the first. " * 8), metrics=pl.struct("acc")).to_dict()


def trec_run(random, rows):
    query, rank = np.divmod(np.arange(rows), 1000)
    doc = (query * 7919 + random.random((rows // 1000, 1000)).argsort(1).ravel() * 8837) % 8_841_823
    score = -np.sort(-random.gamma(3, 4, (rows // 1000, 1000))).ravel().round(4)
    return {
        "query": query,
        "q0": "Q0",
        "doc": "D" + pl.Series(doc).cast(pl.String),
        "rank": rank + 1,
        "score": score,
        "run": "bm25",
    }


def trec_qrels(random, rows):
    run = pl.DataFrame(trec_run(random, rows))
    judged = run.filter(pl.Series(random.random(rows)) < 2 / (pl.col("rank") + 3))
    return judged.select("query", pl.lit(0), "doc", label=pl.Series(random.integers(4, size=len(judged)))).to_dict()


def tag_lists(random, rows):
    names = pl.Series([f"tag_{it}" for it in range(100)])
    true = random.zipf(1.3, (rows, 5)) % 100
    tags = {
        "label": true,
        "pred": np.where(random.random(true.shape) < 0.75, true, random.integers(100, size=true.shape)),
    }
    frame = pl.DataFrame({name: names.gather(it.ravel()).reshape((rows, 5)).arr.to_list() for name, it in tags.items()})
    return frame.select(
        pl.all().list.head(pl.lit(pl.Series(random.integers(1, 6, rows)))).list.unique(maintain_order=True)
    ).to_dict()


def with_weak_slice(random, rows, columns):
    """Columns of 2 to 11 levels. Errors are four times as common where the first two meet."""
    levels = {f"x{it}": pl.Series([f"v{level}" for level in range(2 + (it + 3) % 10)]) for it in range(columns)}
    made = {name: it.gather(random.integers(len(it), size=rows)) for name, it in levels.items()}
    label, is_weak = random.integers(2, size=rows), ((made["x0"] == "v0") & (made["x1"] == "v0")).to_numpy()
    return made | {"label": label, "pred": label ^ (random.random(rows) < np.where(is_weak, 0.4, 0.1))}


SHAPES = {
    "weak": lambda random, rows: with_weak_slice(random, rows, 20),
    "weakwide": lambda random, rows: with_weak_slice(random, rows, 300),
    "oldlog": lambda random, rows: harness_log(random, rows, 0.5),
    "newlog": lambda random, rows: harness_log(random, rows, 0.52),
    "run": trec_run,
    "qrels": trec_qrels,
    "tags": tag_lists,
    "lists": lambda random, rows: in_one_column(random, rows, pl.concat_list),
    "maps": lambda random, rows: in_one_column(random, rows, pl.struct),
    "mixed": mixed,
    "kept": lambda random, rows: pl.DataFrame(mixed(random, rows)).filter(split="test").to_dict(),
    "replies": replies,
    "distinct": distinct,
    "semicolons": distinct,
    "quoted": distinct,
    "tied": tied,
    "stray": lambda random, rows: distinct(random, rows) | {"item": '12" pipe'},
    "rare": lambda random, rows: distinct(random, rows, 0.001 if rows > 1000 else 0.01),
    "weights": lambda random, rows: distinct(random, rows) | {"weight": random.gamma(2, 1, rows)},
    "groups": lambda random, rows: distinct(random, rows) | {"slice": random.integers(max(rows // 100, 1), size=rows)},
    "slices": lambda random, rows: distinct(random, rows) | {"slice": random.integers(10, size=rows)},
    "patients": lambda random, rows: distinct(random, rows) | {"patient": random.integers(rows // 10, size=rows)},
    "days": lambda random, rows: (
        distinct(random, rows) | {"day": np.datetime64("2020") + random.integers(1500, size=rows).astype("m8[D]")}
    ),
    "stamps": lambda random, rows: (
        distinct(random, rows) | {"ts": np.datetime64("2020") + random.integers(10**11, size=rows).astype("m8[ms]")}
    ),
    "wide": lambda random, rows: (
        distinct(random, rows) | {f"x{n}": random.integers(1000, size=rows, dtype=np.int16) for n in range(200)}
    ),
    "text": long_text,
    "two": two_models,
    "ten": lambda random, rows: classes(random, rows, 10),
    "thousand": lambda random, rows: classes(random, rows, 1000),
    "predicted": predicted_classes,
    "regression": regression,
    "features": features,
    "ids": lambda random, rows: {"score": distinct(random, rows)["score"], "id": text_ids(random, rows)},
    "truth": shuffled_truth,
}
DIALECTS = {"semicolons": {"separator": ";", "decimal_comma": True}, "quoted": {"quote_style": "always"}}
DIALECTS |= {"stray": {"quote_style": "never"}}
DIALECTS |= {shape: {"separator": " ", "include_header": False} for shape in ("run", "qrels")}


def write(shape, rows, path, seed=0):
    frame = pl.DataFrame(SHAPES[shape](np.random.default_rng(seed), rows))
    if path.suffix == ".parquet":
        frame.write_parquet(path)
    elif path.suffix == ".jsonl":
        frame.write_ndjson(path)
    elif path.suffix == ".json":
        frame.write_json(path)
    elif path.suffix == ".gz":
        with gzip.open(path, "wb", compresslevel=6) as file:
            file.write(frame.write_csv().encode())
    else:
        frame.write_csv(path, **DIALECTS.get(shape, {}))


def make(folder, name):
    """A name with no suffix is a folder of parts."""
    shape, rows = name.partition(".")[0].split("-")
    draft = folder / f"draft-{name}"
    if "." in name:
        write(shape, int(rows), draft)
    else:
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir()
        for part in range(int(rows) // BLOCK_ROWS):
            write(shape, BLOCK_ROWS, draft / f"part-{part}.csv", seed=part)
    draft.rename(folder / name)


if __name__ == "__main__":
    for wanted in sys.argv[2:]:
        if not Path(sys.argv[1], wanted).exists():
            make(Path(sys.argv[1]), wanted)

"""The speed tables: speed.py targets|shapes|nested|large [WORD...]. Words pick jobs by title."""

import sys
from dataclasses import replace

import jobs
from timing import time_job, time_pair


def row(*cells):
    print(f"| {' | '.join(cells)} |", flush=True)


def spent(timing):
    return f"{timing.seconds:.2f} s, {timing.megabytes:,.0f} MB"


def against_peers(chosen, repeats):
    row("job", "evalcli", "peer", "its time and memory", "speed-up", "target")
    row(*["---"] * 6)
    for job in chosen:
        timings = time_job(job, repeats)
        ours = timings.pop("evalcli")
        peers = sorted(timings.items(), key=lambda item: (item[0] == "parse_only", item[1].seconds))
        others = [(name, spent(it), f"{it.seconds / ours.seconds:.2f}x") for name, it in peers] or [("", "", "")]
        row(job.title, spent(ours), *others[0], job.target)
        for other in others[1:]:
            row("", "", *other, "")


def over_sizes(chosen):
    row("job", *(f"{rows:,} rows" for rows in jobs.SIZES), "memory", "peer at the largest size")
    row(*["---"] * (len(jobs.SIZES) + 3))
    for job in chosen:
        sizes = [rows for rows in jobs.SIZES if rows <= jobs.M or not any(it in job.command for it in jobs.UP_TO_1M)]
        runs = [time_job(replace(job, command=job.command.format(n=rows)), 3, with_api=True) for rows in sizes]
        cells = [f"{run['evalcli'].seconds:.2f} / {run['api'].seconds:.2f}" for run in runs]
        peer = ", ".join(f"{name} {spent(runs[-1][name])}" for name in job.peers)
        row(job.title, *cells, *[""] * (len(jobs.SIZES) - len(sizes)), f"{runs[-1]['evalcli'].megabytes:,.0f} MB", peer)


def against_plain(chosen):
    row("job", "rows", "evalcli", "on flat or filtered data", "cost")
    row(*["---"] * 5)
    for job in chosen:
        for rows in job.sizes:
            own, plain = time_pair(job.command.format(n=rows), job.plain.format(n=rows))
            row(job.title, f"{rows:,}", spent(own), spent(plain), f"{own.seconds / plain.seconds:.2f}x")


if __name__ == "__main__":
    suite, *words = sys.argv[1:]
    every = {"targets": jobs.TARGETS, "shapes": jobs.SHAPES, "nested": jobs.NESTED_PAIRS, "large": jobs.LARGE}[suite]
    picked = [job for job in every if not words or any(word in job.title for word in words)]
    if suite == "shapes":
        over_sizes(picked)
    elif suite == "nested":
        against_plain(picked)
    else:
        against_peers(picked, 7 if suite == "targets" else 3)

"""`tare report` against a plain h5py, pandas and SciPy script that gives the same rows."""

import json
import math
import sys

from tests.bench.timing import alternate, measure, megabytes, print_table, seconds

# In a process of its own, like the data's maker: a child's peak memory starts from its parent's.
PEER = [sys.executable, "-m", "tests.bench.pandas_report"]
MAKER = [sys.executable, "-m", "tests.bench.make_runs"]
TABLE_OPTIONS = ["--value", "rate", "--better", "higher", "--by", "batch_size"]


def compare(title, path, options, rounds):
    runs = alternate(
        {"tare": (["tare", "report", path, "--format", "json", *options],), "peer": ([*PEER, path],)}, rounds
    )
    ours = sorted(row["high_pct"] for row in json.loads(runs["tare"][0].output)["overhead"])
    theirs = sorted(json.loads(runs["peer"][0].output))
    if not all(math.isclose(one, other, rel_tol=1e-6) for one, other in zip(ours, theirs, strict=True)):
        raise RuntimeError("tare and the script disagree")
    figures = [
        cell for name in runs for cell in (f"{seconds(runs[name]):.2f}", f"{megabytes(runs[name]):.0f}")
    ]
    return [title, *figures, f"{seconds(runs['peer']) / seconds(runs['tare']):.1f}"]


def run(folder, arguments):
    rows = []
    for count in (40, 1000, 10_000):
        measure([*MAKER, "logs", count, folder / str(count)])
        rows.append(compare(f"{count:,} run logs", folder / str(count), [], arguments.rounds))
    for count in (100, 100_000, 1_000_000):
        measure([*MAKER, "table", count, folder / "runs.csv"])
        rows.append(compare(f"{count:,} CSV rows", folder / "runs.csv", TABLE_OPTIONS, arguments.rounds))
    print_table(["Input", "tare s", "tare MB", "Script s", "Script MB", "tare's lead"], rows)
    measure([*MAKER, "year", 52_000, folder / "year"])
    command = ["tare", "report", folder / "year", "--table", "changes"]
    year = alternate({"tare": (command,)}, arguments.rounds)["tare"]
    print(f"52 weekly folders of 1,000 logs: {seconds(year):.2f} s, {megabytes(year):.0f} MB")

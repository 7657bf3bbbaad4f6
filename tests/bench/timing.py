"""Runs contenders in turn, since a shared machine's speed wanders."""

import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from statistics import median


@dataclass
class Run:
    output: str
    seconds: float
    megabytes: float


def measure(command, environment=None):
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        start = time.perf_counter()
        words = [str(word) for word in command]
        process = subprocess.Popen(words, stdout=output, stderr=errors, env=os.environ | (environment or {}))
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        errors.seek(0)
        if process.returncode != 0:
            raise RuntimeError(f"{words} failed:\n{errors.read()}")
        return Run(output.read(), seconds, usage.ru_maxrss * 1024 / 1e6)


def alternate(contenders, rounds):
    """Each contender is a command and its environment. The order turns round each time."""
    runs = {name: [] for name in contenders}
    for turn in range(rounds):
        for name in list(contenders)[:: -1 if turn % 2 else 1]:
            runs[name].append(measure(*contenders[name]))
    return runs


def on_test_cluster(module, *arguments):
    subprocess.run(["share/test-cluster", sys.executable, "-m", module, *map(str, arguments)], check=True)


def seconds(runs):
    return median(run.seconds for run in runs)


def images_per_second(runs):
    return median(json.loads(run.output)["images_per_second"] for run in runs)


def megabytes(runs):
    return max(run.megabytes for run in runs)


def print_table(headings, rows):
    for cells in (headings, ["---"] * len(headings), *rows):
        print("|", " | ".join(str(cell) for cell in cells), "|")
    print(flush=True)

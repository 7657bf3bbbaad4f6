"""tare-train against PyTorch's CPU modes, on synthetic data and the same cores."""

import json
import sys
from statistics import median

from tests.bench.timing import alternate, megabytes, print_table

# Model, batch, optimiser, warm-up steps, timed steps.
CASES = [("mnist-cnn", 64, "adam", 20, 200), ("resnet50", 16, "momentum", 2, 4)]

# glibc gives large blocks back to the system at once, so PyTorch faults them in again each step.
KEEP_MEMORY = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(2**40)}


def contenders(case, with_compile):
    model, batch, optimizer, warmup, steps = case
    options = [
        "--model",
        model,
        "--batch-size",
        batch,
        "--optimizer",
        optimizer,
        "--warmup",
        warmup,
        "--steps",
        steps,
    ]
    peer = [sys.executable, "-m", "tests.bench.torch_train", *options]
    entries = {
        "tare-train": (["tare-train", "--json", *options],),
        "PyTorch, eager": (peer,),
        "PyTorch, channels_last": ([*peer, "--channels-last"],),
        "PyTorch, channels_last, malloc tuned": ([*peer, "--channels-last"], KEEP_MEMORY),
    }
    if with_compile:
        entries["PyTorch, compiled, malloc tuned"] = ([*peer, "--channels-last", "--compile"], KEEP_MEMORY)
    return entries


def run(_folder, arguments):
    rows = []
    for case in CASES:
        runs = alternate(contenders(case, arguments.compile), arguments.rounds)
        rates = {name: [json.loads(run.output)["images_per_second"] for run in runs[name]] for name in runs}
        for name, own in rates.items():
            lead = median(ours / theirs for ours, theirs in zip(rates["tare-train"], own, strict=True))
            spread = f"{min(own):.4g} to {max(own):.4g}"
            rows.append(
                [
                    f"{case[0]}, {case[1]}",
                    name,
                    f"{median(own):.4g}",
                    spread,
                    f"{lead:.2f}",
                    f"{megabytes(runs[name]):.0f}",
                ]
            )
    print_table(["Model, batch", "Trainer", "Images/s", "Range", "tare's lead", "Peak MB"], rows)

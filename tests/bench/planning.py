"""`tare plan` into a new folder, on a throw-away cluster so that the partition is asked too."""

import json
import sys
from pathlib import Path

from tests.bench.timing import measure, megabytes, on_test_cluster, print_table, seconds

STUDY = """
[workload]
model = ["mnist-cnn", "resnet50"]
batch_size = {batches}
[scale]
nodes = [1, 2]
[runtime.native]
[runtime.apptainer]
[runtime.singularity]
[runtime.udocker]
[design]
repeats = {repeats}
"""


def time_plans(folder, rounds):
    rows = []
    for batches, repeats in ((1, 6), (25, 25), (125, 5), (250, 25)):
        study = folder / "study.toml"
        study.write_text(STUDY.format(batches=json.dumps(list(range(1, batches + 1))), repeats=repeats))
        runs = [
            measure(["tare", "plan", study, "-o", folder / f"{batches}-{turn}"]) for turn in range(rounds)
        ]
        rows.append(
            [f"{16 * batches * repeats:,}", 4 * batches, f"{seconds(runs):.2f}", f"{megabytes(runs):.0f}"]
        )
    print_table(["Runs", "Cells", "Seconds to plan", "Peak MB"], rows)


def run(folder, arguments):
    on_test_cluster(__name__, folder, arguments.rounds)


if __name__ == "__main__":
    time_plans(Path(sys.argv[1]), int(sys.argv[2]))

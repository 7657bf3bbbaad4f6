"""Two ranks of one core each: what the exchange costs, beside PyTorch's DistributedDataParallel."""

import sys

from tests.bench.timing import alternate, images_per_second, print_table
from tests.bench.training import KEEP_MEMORY

MPIRUN = ["mpirun", "-n", 2, "--bind-to", "core", "--allow-run-as-root", "--mca", "btl", "self,vader"]
WORK = ["--model=resnet50", "--batch-size=16", "--optimizer=momentum", "--lr=1e-4", "--warmup=3", "--steps=3"]


def run(folder, arguments):
    torch = [sys.executable, "-m", "tests.bench.torch_train", "--channels-last", "--store", folder / "store"]
    programs = {"tare": ["tare-train", "--json"], "PyTorch": torch}
    settings = {"tare": {}, "PyTorch": KEEP_MEMORY | {"GLOO_SOCKET_IFNAME": "lo"}}
    strategies = ("independent", "allreduce")
    contenders = {
        (name, strategy): ([*MPIRUN, *program, *WORK, "--strategy", strategy], settings[name])
        for name, program in programs.items()
        for strategy in strategies
    }
    runs = alternate(contenders, arguments.rounds)
    rows = []
    for name in programs:
        apart, together = (images_per_second(runs[name, strategy]) for strategy in strategies)
        rows.append([name, f"{apart:.2f}", f"{together:.2f}", f"{together / apart:.1%}"])
    print_table(["resnet50, 16 a rank", *strategies, "Share"], rows)

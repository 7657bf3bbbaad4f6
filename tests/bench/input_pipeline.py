"""JPEG input alone, from the page cache, against PyTorch's DataLoader on the same cores."""

import sys

from tests.bench.timing import alternate, images_per_second, measure, megabytes, print_table
from tests.bench.training import KEEP_MEMORY

IMAGES = 2000
WORK = ["--model", "resnet50", "--batch-size", 64, "--warmup", 4, "--steps", 60]


def run(folder, arguments):
    contenders = {}
    tare = ["tare-train", "--input-only", "--json", *WORK, "--data"]
    for form in ("folders", "tfrecord", "tar"):
        measure(["tare-train", "--make-data", folder / form, "--form", form, "--images", IMAGES])
        contenders[f"tare, {form}"] = ([*tare, folder / form], {})
    (folder / "large").mkdir()
    for copy in range(100):
        for shard in (folder / "tfrecord").glob("train-*"):
            (folder / "large" / f"{shard.name[:11]}-{copy}.tfrecord").symlink_to(shard)
    contenders["tare, the TFRecords 100 times"] = ([*tare, folder / "large"], {})
    torch = [sys.executable, "-m", "tests.bench.torch_input", *WORK, "--data", folder / "folders" / "train"]
    contenders["PyTorch, Pillow, floats"] = ([*torch, "--floats"], KEEP_MEMORY)
    contenders["PyTorch, Pillow, bytes"] = (torch, KEEP_MEMORY)
    contenders["PyTorch, decode_image, bytes"] = ([*torch, "--tensors"], KEEP_MEMORY)
    runs = alternate(contenders, arguments.rounds)
    ours = images_per_second(runs["tare, folders"])
    print_table(
        ["Input", "Images/s", "tare's lead", "Largest process MB"],
        [
            [
                name,
                f"{images_per_second(its):.0f}",
                f"{ours / images_per_second(its):.2f}",
                f"{megabytes(its):.0f}",
            ]
            for name, its in runs.items()
        ],
    )

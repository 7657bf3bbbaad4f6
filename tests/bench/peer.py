"""What the peers' sides of the training benchmark share: tare-train's options, and its way of timing."""

import argparse
import json
import time


def parse_options(*flags):
    parser = argparse.ArgumentParser()
    kinds = {"model": str, "optimizer": str, "lr": float, "batch-size": int, "warmup": int, "steps": int}
    for option, kind in kinds.items():
        parser.add_argument(f"--{option}", type=kind, required=True)
    for flag in flags:
        parser.add_argument(flag, action="store_true")
    return parser.parse_args()


def time_steps(step, options):
    for _ in range(options.warmup):
        step()
    start = time.perf_counter()
    for _ in range(options.steps):
        step()
    print(
        json.dumps({"images_per_second": options.steps * options.batch_size / (time.perf_counter() - start)})
    )

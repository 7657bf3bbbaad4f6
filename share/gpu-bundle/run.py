"""Checks and times tare's CUDA back end on this machine's first GPU, in under 8 minutes.

usage: python3 run.py [RESULTS.json]
"""

import importlib.util
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from statistics import median

HERE = Path(__file__).resolve().parent
DEADLINE = time.monotonic() + 460
TRAINER = HERE / "bin" / "tare-train"
TWO_RANKS = [HERE / "bin" / "mpirun", "-n", 2, "--oversubscribe", "--bind-to", "none", "--allow-run-as-root"]
BATCH = 256
# Optimiser, warm-up steps and timed steps.
BENCHMARKS = {"resnet50": ("momentum", 10, 40), "mnist-cnn": ("adam", 100, 2000)}


class Failure(Exception):
    pass


def tare_environment():
    wheels = importlib.util.find_spec("nvidia")
    roots = wheels.submodule_search_locations if wheels else None
    folders = [HERE / "lib", *(folder for root in roots or [] for folder in Path(root).glob("*/lib"))]
    inherited = os.getenv("LD_LIBRARY_PATH", "").split(":")
    return {
        "LD_LIBRARY_PATH": ":".join(
            str(path) for path in [*folders, *inherited, "/usr/local/cuda/lib64"] if path
        ),
        "OPAL_PKGDATADIR": str(HERE / "mpi" / "messages"),
        "OMPI_MCA_mca_base_component_path": str(HERE / "mpi" / "plugins"),
        "PMIX_MCA_mca_base_component_path": "",
        "PMIX_MCA_pcompress_base_silence_warning": "1",
        "OMPI_MCA_plm": "isolated",
        "OMPI_MCA_btl": "self,vader",
        "OMPI_MCA_btl_vader_single_copy_mechanism": "none",
        "OMPI_MCA_oob_tcp_if_include": "lo",
        "NCCL_SOCKET_IFNAME": "lo",
        "TARE_NCCL_TIMEOUT": "30",
    }


def output_of(command, seconds, environment):
    seconds = min(seconds, DEADLINE - time.monotonic())
    if seconds < 1:
        raise Failure("no time was left for it")
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        words = [str(word) for word in command]
        process = subprocess.Popen(
            words,
            stdout=output,
            stderr=errors,
            cwd=HERE,
            env=os.environ | environment,
            start_new_session=True,
        )
        try:
            ending = f"status {process.wait(seconds)}"
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGTERM)  # which lets mpirun end its ranks
            time.sleep(2)
            os.killpg(process.pid, signal.SIGKILL)
            ending = f"stopped after {seconds:.0f} s"
        output.seek(0)
        errors.seek(0)
        if ending != "status 0":
            raise Failure(f"{ending}\n{output.read()[-6000:]}{errors.read()[-3000:]}")
        return output.read()


def tare(*options, under=(), seconds=45):
    return output_of([*under, TRAINER, *options], seconds, tare_environment())


def train(*options, **how):
    return json.loads(tare("--json", *options, **how))


def sanitize(tool, *more):
    program = shutil.which("compute-sanitizer") or "/usr/local/cuda/bin/compute-sanitizer"
    under = [program, "--tool", tool, "--error-exitcode", 1, "--report-api-errors", "no", *more]
    return tare("--self-test", "--device=gpu", "--precision=fp16", "--steps=3", under=under, seconds=35)[
        -2000:
    ]


def agrees_with_cpu(*work, on_gpu=(), under=()):
    options = [*work, "--optimizer=momentum", "--warmup=0", "--steps=4", "--threads=1"]
    cpu = train(*options, under=under)
    gpu = train(*options, "--device=gpu", *on_gpu, under=under)
    if not abs(gpu["loss"] - cpu["loss"]) < 0.002 * cpu["loss"]:
        raise Failure(f"the GPU gave {gpu}, and the CPU {cpu}")
    return {
        "cpu_loss": cpu["loss"],
        "gpu_loss": gpu["loss"],
        "gpu": gpu["gpu"],
        "transport": gpu.get("gpu_transport"),
    }


def loss_falls(precision):
    work = ["--model=resnet18", "--batch-size=32", "--device=gpu", "--precision", precision, "--warmup=0"]
    first, last = (train(*work, "--steps", steps)["loss"] for steps in (1, 40))
    if not last < first / 2:
        raise Failure(f"the loss went from {first} to {last}")
    return {"first": first, "last": last}


def benchmark(model, folder, rivals):
    """tare and PyTorch take turns. tare's first turn measures its kernels, and the others replay them."""
    optimizer, warmup, steps = BENCHMARKS[model]
    work = ["--model", model, "--optimizer", optimizer, "--warmup", warmup, "--steps", steps]
    work += ["--batch-size", BATCH, "--lr", 0.0001, "--device", "gpu", "--precision", "bf16"]
    torch = [sys.executable, "-m", "tests.bench.torch_train", *work, "--channels-last", *rivals]
    runs = {"tare": [], "PyTorch": []}
    for _ in range(2):
        runs["tare"].append(train(*work, "--kernels", folder / f"{model}.json", seconds=90))
        runs["PyTorch"].append(json.loads(output_of(torch, 120, {})))
    rates = {name: [run["images_per_second"] for run in its] for name, its in runs.items()}
    return {
        "images_per_second": rates,
        "lead": median(rates["tare"]) / median(rates["PyTorch"]),
        "gpu_memory_mb": {name: its[-1]["gpu_memory_mb"] for name, its in runs.items()},
    }


def checks(folder):
    """The most telling come first, since time may run out."""
    yield "version", partial(tare, "--version")
    yield "conformance", partial(tare, "--self-test", "--device=gpu", "--steps=30", seconds=80)
    yield (
        "training as on the CPU",
        partial(agrees_with_cpu, "--model=resnet18", "--image-size=64", "--batch-size=16", "--lr=0.0001"),
    )
    for precision in ("bf16", "fp16"):
        yield f"the loss falls in {precision}", partial(loss_falls, precision)
    for collectives in ("mpi", "nccl"):
        shared = ["--share-gpu", "--collectives", collectives]
        yield (
            f"two ranks over {collectives}",
            partial(agrees_with_cpu, "--batch-size=4", "--lr=0.1", on_gpu=shared, under=TWO_RANKS),
        )
    for model in BENCHMARKS:
        yield f"{model} against eager PyTorch", partial(benchmark, model, folder, [])
    yield "memcheck", partial(sanitize, "memcheck")
    yield "racecheck", partial(sanitize, "racecheck", "--kernel-name", "kns=tare")
    for model in BENCHMARKS:
        yield f"{model} against torch.compile", partial(benchmark, model, folder, ["--compile"])


def main():
    file = Path(sys.argv[1] if len(sys.argv) > 1 else "results.json")
    results = {}
    with tempfile.TemporaryDirectory() as folder:
        for name, check in checks(Path(folder)):
            start = time.monotonic()
            try:
                results[name] = {"passed": True, "result": check()}
            except (Failure, OSError, ValueError, KeyError) as error:
                results[name] = {"passed": False, "result": str(error)}
            results[name]["seconds"] = round(time.monotonic() - start, 1)
            print(
                f"{name}: {'passed' if results[name]['passed'] else 'FAILED'}: {results[name]['result']}",
                flush=True,
            )
            file.write_text(json.dumps(results, indent=2) + "\n")
    return 0 if all(result["passed"] for result in results.values()) else 1


if __name__ == "__main__":
    sys.exit(main())

"""PyTorch's side of the training benchmarks, with tare-train's options. Under mpirun it runs a rank."""

import os

import torch
from torch import distributed

from tests import torch_peer
from tests.bench.peer import parse_options, print_rate, seconds_for

options = parse_options(
    "--channels-last",
    "--compile",
    device="cpu",
    precision="fp32",
    strategy="allreduce",
    store="",
    **{"compile-mode": "default"},
)
on_gpu = options.device == "gpu"
device = "cuda" if on_gpu else "cpu"
rank, ranks = int(os.getenv("OMPI_COMM_WORLD_RANK", "0")), int(os.getenv("OMPI_COMM_WORLD_SIZE", "1"))

torch.set_flush_denormal(True)
torch.set_num_threads(len(os.sched_getaffinity(0)))
torch.backends.cudnn.benchmark = True
layout = torch.channels_last if options.channels_last else torch.contiguous_format
model = torch_peer.make_model(options.model).to(device, memory_format=layout)
optimizer = torch_peer.make_optimizer(options.optimizer, model, lr=options.lr, fused=True)
images = torch.rand(options.batch_size, *torch_peer.IMAGES[options.model]).to(device, memory_format=layout)
labels = torch.randint(torch_peer.CLASSES[options.model], (options.batch_size,), device=device)
half = {"bf16": torch.bfloat16, "fp16": torch.float16}.get(options.precision)
scaler = torch.amp.GradScaler(device, enabled=half == torch.float16)
if ranks > 1:
    distributed.init_process_group("gloo", init_method=f"file://{options.store}", rank=rank, world_size=ranks)
    if options.strategy == "allreduce":
        model = torch.nn.parallel.DistributedDataParallel(model, gradient_as_bucket_view=True)
if options.compile:
    model.compile(mode=options.compile_mode)


def step():
    with torch.autocast(device, half, enabled=half is not None):
        loss = torch.nn.functional.cross_entropy(model(images), labels)
    optimizer.zero_grad()
    scaler.scale(loss).backward()
    scaler.step(optimizer)
    scaler.update()


if on_gpu:
    step()  # autotuning borrows memory that training does not need
    torch.cuda.empty_cache()
    seconds = seconds_for(step, options, torch.cuda.synchronize)
    free, total = torch.cuda.mem_get_info()
    print_rate(seconds, options, gpu_memory_mb=(total - free) // 10**6)
elif ranks > 1:
    slowest = torch.tensor(seconds_for(step, options, distributed.barrier))
    distributed.all_reduce(slowest, distributed.ReduceOp.MAX)
    distributed.destroy_process_group()
    if rank == 0:
        print_rate(float(slowest), options, ranks)
else:
    print_rate(seconds_for(step, options), options)

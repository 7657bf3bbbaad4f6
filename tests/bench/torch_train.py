"""PyTorch's side of the training benchmark, with tare-train's options."""

import argparse
import json
import os
import time

import torch

from tests import torch_peer

parser = argparse.ArgumentParser()
for option, kind in (
    ("model", str),
    ("optimizer", str),
    ("batch-size", int),
    ("warmup", int),
    ("steps", int),
):
    parser.add_argument(f"--{option}", type=kind, required=True)
parser.add_argument("--channels-last", action="store_true")
parser.add_argument("--compile", action="store_true")
options = parser.parse_args()

torch.set_flush_denormal(True)
torch.set_num_threads(len(os.sched_getaffinity(0)))
layout = torch.channels_last if options.channels_last else torch.contiguous_format
model = torch_peer.make_model(options.model).to(memory_format=layout)
optimizer = torch_peer.make_optimizer(options.optimizer, model, lr=0.001, fused=True)
images = torch.rand(options.batch_size, *torch_peer.IMAGES[options.model]).to(memory_format=layout)
labels = torch.randint(torch_peer.CLASSES[options.model], (options.batch_size,))
if options.compile:
    model.compile()

for _ in range(options.warmup):
    torch_peer.train_step(model, optimizer, images, labels)
start = time.perf_counter()
for _ in range(options.steps):
    torch_peer.train_step(model, optimizer, images, labels)
print(json.dumps({"images_per_second": options.steps * options.batch_size / (time.perf_counter() - start)}))

"""PyTorch's side of the training benchmark, with tare-train's options."""

import os

import torch

from tests import torch_peer
from tests.bench.peer import parse_options, time_steps

options = parse_options("--channels-last", "--compile", "--autocast")

torch.set_flush_denormal(True)
torch.set_num_threads(len(os.sched_getaffinity(0)))
layout = torch.channels_last if options.channels_last else torch.contiguous_format
model = torch_peer.make_model(options.model).to(memory_format=layout)
optimizer = torch_peer.make_optimizer(options.optimizer, model, lr=options.lr, fused=True)
images = torch.rand(options.batch_size, *torch_peer.IMAGES[options.model]).to(memory_format=layout)
labels = torch.randint(torch_peer.CLASSES[options.model], (options.batch_size,))
if options.compile:
    model.compile()


def step():
    with torch.autocast("cpu", enabled=options.autocast):
        loss = torch.nn.functional.cross_entropy(model(images), labels)
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()


time_steps(step, options)

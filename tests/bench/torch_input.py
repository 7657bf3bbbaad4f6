"""PyTorch's side of the input benchmark: DataLoader with torchvision's transforms, a worker a core."""

import os

import torch
from torchvision import datasets, io
from torchvision.transforms import v2

from tests.bench.peer import parse_options, print_rate, seconds_for

options = parse_options("--tensors", "--floats", data="")
steps = [v2.RandomResizedCrop(224), v2.RandomHorizontalFlip(), v2.ToImage()]
if options.floats:
    steps += [
        v2.ToDtype(torch.float32, scale=True),
        v2.Normalize((0.485, 0.456, 0.406), (0.229, 0.224, 0.225)),
    ]
read = (lambda path: io.decode_image(path, "RGB")) if options.tensors else datasets.folder.pil_loader
images = datasets.ImageFolder(options.data, v2.Compose(steps), loader=read)
sampler = torch.utils.data.RandomSampler(
    images, num_samples=options.batch_size * (options.warmup + options.steps)
)
workers = len(os.sched_getaffinity(0))
batches = iter(
    torch.utils.data.DataLoader(
        images, options.batch_size, sampler=sampler, num_workers=workers, multiprocessing_context="fork"
    )
)
print_rate(seconds_for(lambda: next(batches), options), options)

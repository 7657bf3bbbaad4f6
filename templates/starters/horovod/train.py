"""ResNet-50 on synthetic images with Horovod, whose ranks find each other through MPI."""

import argparse
import os

import horovod.torch as hvd
import torch
import torchvision
from tare_steps import Steps

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--batch-size", type=int, default=16, help="images a rank and step")
parser.add_argument("--warmup", type=int, default=2)
parser.add_argument("--steps", type=int, default=10)
options = parser.parse_args()

hvd.init()
if hvd.size() != int(os.environ["WORLD_SIZE"]):
    raise SystemExit("Horovod's MPI sees this rank alone: check `mpi` under [site]")
on_gpu = torch.cuda.is_available()
device = torch.device("cuda", hvd.local_rank()) if on_gpu else torch.device("cpu")
if on_gpu:
    torch.cuda.set_device(device)
    torch.backends.cudnn.benchmark = True

model = torchvision.models.resnet50().to(device, memory_format=torch.channels_last)
hvd.broadcast_parameters(model.state_dict(), root_rank=0)
optimizer = hvd.DistributedOptimizer(
    torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9), named_parameters=model.named_parameters()
)
images = torch.randn(options.batch_size, 3, 224, 224, device=device).to(memory_format=torch.channels_last)
labels = torch.randint(1000, (options.batch_size,), device=device)

with Steps(options.warmup, torch.cuda.synchronize if on_gpu else lambda: None) as steps:
    for _ in range(options.warmup + options.steps):
        optimizer.zero_grad()
        loss = torch.nn.functional.cross_entropy(model(images), labels)
        steps.mark("forward")
        loss.backward()
        steps.mark("backward")
        optimizer.synchronize()
        steps.mark("exchange")
        with optimizer.skip_synchronize():
            optimizer.step()
        steps.mark("update")
        steps.step(options.batch_size, loss.item())

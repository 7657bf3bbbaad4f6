"""tare's models and optimisers as a PyTorch user would write them."""

from collections import OrderedDict

import torch
import torchvision
from torch import nn

IMAGES = {"mnist-cnn": (1, 28, 28), "inception3": (3, 299, 299)}
IMAGES |= dict.fromkeys(["alexnet", "vgg16", "resnet50"], (3, 224, 224))
CLASSES = dict.fromkeys(IMAGES, 1000) | {"mnist-cnn": 10}


def make_model(name):
    if name == "inception3":
        return torchvision.models.inception_v3(aux_logits=False, init_weights=True)
    if name != "mnist-cnn":
        return torchvision.models.get_model(name)
    layers = OrderedDict()
    for stage, (inputs, outputs) in enumerate([(1, 32), (32, 64), (64, 128)], start=1):
        layers[f"conv{stage}"] = nn.Conv2d(inputs, outputs, 3, padding=1)
        layers[f"relu{stage}"] = nn.ReLU(inplace=True)
        layers[f"pool{stage}"] = nn.MaxPool2d(2)
    layers.update(flatten=nn.Flatten(), fc1=nn.Linear(1152, 256), relu=nn.ReLU(), fc2=nn.Linear(256, 10))
    return nn.Sequential(layers)


def make_optimizer(name, model, **settings):
    if name == "adam":
        return torch.optim.Adam(model.parameters(), **settings)
    return torch.optim.SGD(model.parameters(), momentum=0.9 if name == "momentum" else 0, **settings)

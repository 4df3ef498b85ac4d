import torch
from torchvision import models


def label(network, path):
    return network(torch.load(path).unsqueeze(0).to(next(network.parameters()).device)).argmax().item()


def in_worker(paths):
    network = models.resnet50().to("cpu")  # twin: "cpu" => "cuda"
    return [label(network, path) for path in paths]


def in_parent(path):
    return label(models.resnet50().to("cuda"), path)

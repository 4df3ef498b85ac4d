import torch


def freeze(weights):
    for weight in weights:
        weight.requires_grad = False


def encode(vae, loader):
    freeze(vae.parameters())
    vae.eval()
    for x in loader:
        print(vae(x.cuda()))

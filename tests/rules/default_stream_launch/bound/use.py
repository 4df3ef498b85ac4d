import torch


def beside(x):
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.ops.shop.negate(x)

from torch import nn


def wrap(model, rank):
    if rank == -1:
        model = nn.DataParallel(model)
    return model

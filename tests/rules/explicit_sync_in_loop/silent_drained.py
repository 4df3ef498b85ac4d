import torch


def embed(model, loader):
    rows = []
    for batch in loader:
        rows.append(model(batch.cuda()).cpu())
        torch.cuda.synchronize()
    return rows

import torch


def search(loader, encoder, index, k):
    for queries in loader:
        scores = encoder(queries.cuda()) @ index.T
        print(torch.argsort(scores, dim=1, descending=True)[:, :k])  # expect: note
        values, order = scores.sort(-1)  # expect: note
        print(values[..., :5], order[..., :5])

from torch.utils.data import DataLoader
from torchvision.datasets import ImageFolder


def run(model, extra):
    plain = {"batch_size": 8, "num_workers": 0}
    whole = dict(dataset=ImageFolder("b"))
    whole["shuffle"] = True
    busy = {"batch_size": 8, "num_workers": 8}
    first = DataLoader(ImageFolder("a"), **plain)  # expect: warning
    second = DataLoader(**whole)  # expect: warning
    third = DataLoader(ImageFolder("c"), **busy)
    fourth = DataLoader(ImageFolder("d"), **{"batch_size": 8, **extra})
    for (a, _), (b, _), (c, _), (d, _) in zip(first, second, third, fourth):
        model(a.cuda(), b.cuda(), c.cuda(), d.cuda())

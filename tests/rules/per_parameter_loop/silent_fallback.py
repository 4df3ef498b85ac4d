import torch


def train(model, loader, optimizer, foreach):
    for x in loader:
        model(x.cuda()).backward()
        optimizer.step()
        if foreach:
            torch._foreach_mul_(list(model.parameters()), 0.99)
        else:
            for weight in model.parameters():
                weight.mul_(0.99)

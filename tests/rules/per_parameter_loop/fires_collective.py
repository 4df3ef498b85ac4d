import torch.distributed as dist


def train(model, loader, optimizer):
    for weight in model.parameters():
        dist.broadcast(weight.data, 0)
    for x in loader:
        model(x.cuda()).sum().backward()
        for weight in model.parameters():
            dist.all_reduce(weight.grad)  # expect: warning
        optimizer.step()

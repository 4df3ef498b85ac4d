import torch


def smoke():
    device = torch.device("cpu")
    model, loader = build(device)
    for batch in loader:
        print(model(batch).sum().item())

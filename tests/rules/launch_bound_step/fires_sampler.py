import torch


@torch.no_grad()
def sample(model, steps=1000):
    x = torch.randn(4, 3, 32, 32, device="cuda")
    for t in range(steps):  # expect: note
        x = x - 0.01 * model(x, torch.full((4,), t, device="cuda"))
    return x


@torch.no_grad()
def decode(model, tokens):
    tokens = tokens.cuda()
    for _ in range(200):
        tokens = torch.cat([tokens, model(tokens)[:, -1:].argmax(-1)], dim=1)
    return tokens

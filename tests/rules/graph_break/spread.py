import torch


@torch.compile
def gap(first, second, limit=1.0):
    distance = (first - second).abs().mean()
    if distance > limit:  # expect: warning
        return first.sin()
    return second.cos()


gap(*torch.randn(8, 4, device="cuda").chunk(2))

def rescale(x):
    return x / x.abs().max().item()  # expect: warning


def report(x):
    return x.abs().max().item()

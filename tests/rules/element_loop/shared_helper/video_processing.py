from grouping import tidy


def prepare(frames, device):
    return tidy([frame.to(device) for frame in frames])

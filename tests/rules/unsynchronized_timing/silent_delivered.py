import time

import torch


def paint(pipe, text):
    pipe = pipe.to("cuda")
    start = time.time()
    result = pipe(prompt=text)
    print(time.time() - start)
    return result


def median(values, limit):
    start = time.time()
    picks = torch.randperm(limit, device="cuda")
    middle = values.rows[picks].middle().item()
    print(time.time() - start)
    return middle

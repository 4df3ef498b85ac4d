import time

import torch


def measure_upload(images, count):
    start = time.time()
    for _ in range(count):
        images.cuda(non_blocking=True)
        torch.cuda.synchronize()
    return time.time() - start

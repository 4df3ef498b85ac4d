import torch
import torch.nn.functional as F


@torch.compile(dynamic=False)  # expect: warning
def brightness(images):
    return images.square().mean()


images = torch.rand(2, 3, 64, 64, device="cuda")
for side in range(8, 64):
    brightness(F.interpolate(images, size=(side, side)))

import torch


def show(axes, images, labels: torch.Tensor):
    for axis, image, label in zip(axes, images, labels):
        axis.imshow(image)
        axis.set_title(label.item())

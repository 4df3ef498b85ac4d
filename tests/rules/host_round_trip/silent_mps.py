import torch


class Stretch(torch.nn.Module):
    def forward(self, x):
        if x.device.type == "mps":
            return torch.nn.functional.interpolate(x.cpu(), scale_factor=2, mode="linear").to("mps")
        return torch.nn.functional.interpolate(x, scale_factor=2, mode="linear")

import torch


def report_overflow(module, inputs, output: torch.Tensor):
    if torch.isinf(output).any().item():
        print(module)


def watch(model):
    model.register_forward_hook(report_overflow)

import torch

torch._dynamo.config.capture_scalar_outputs = True  # twin: True => False
torch._dynamo.config.capture_dynamic_output_shape_ops = True  # twin: pass
torch._dynamo.config.reorderable_logging_functions.add(print)  # twin: pass


@torch.compile
def traced(x):
    x = x.tanh()
    print(x.shape)
    return x[x > 0].sum() * x.max().item()


@torch.compile
def still_decides(x):
    peak = x.tanh().max().item()
    if peak > 0.5:  # expect: warning
        x = x / 2
    kept = x[x > 0]
    if kept.numel() == 0:  # expect: warning
        return x.sum()
    return kept.sum()


for x in torch.randn(1000, 8, device="cuda"):
    traced(x), still_decides(x)

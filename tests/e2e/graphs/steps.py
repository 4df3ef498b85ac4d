"""Training scripts that differ in their network or their step, with what GPU512's fix must make of each."""

import textwrap
from typing import NamedTuple

SCRIPT = """
import os
import random

import numpy as np
import torch
from torch import nn

device = "cuda" if torch.cuda.is_available() else "cpu"
torch.manual_seed(0)
random.seed(0)
np.random.seed(0)
{setup}


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.body = nn.Sequential(nn.Linear(4, 8), nn.Tanh(), nn.Linear(8, 8), nn.Tanh(), {layer}nn.Linear(8, 1))
        self.calls, self.seen = 0, []

    def forward(self, x):
{forward}
        return self.body(x)


model = Net().to(device)
optimizer = torch.optim.SGD(model.parameters(), lr=0.05)
data = torch.randn(600, 4)
history, total = [], 0.0
for step in range(30):
    rows = data[step * 16 : step * 16 + (16 if step % 9 else 3)]
    x = rows.to(device)
{step}
print("RESULT", total, [round(float(value), 5) for value in history], model.calls, len(model.seen))
print([round(p.sum().item(), 5) for p in model.parameters()])
"""
FORWARD = "loss = model(x).square().mean()\n"
UPDATE = "optimizer.zero_grad()\nloss.backward()\noptimizer.step()\n"


class Case(NamedTuple):
    decorator: str | None  # None if there must be no fix
    reason: str = ""  # in the report
    step: str = FORWARD + UPDATE
    forward: str = ""
    setup: str = ""
    layer: str = ""

    def script(self):
        step, forward = textwrap.indent(self.step, " " * 4), textwrap.indent(self.forward, " " * 8)
        return SCRIPT.format(setup=self.setup, layer=self.layer, forward=forward, step=step)


WHOLE, NETWORK = "@graphed_step", "@graphed\n"
NOISY = "class Noisy(nn.Module):\n    def forward(self, x):\n        return x * random.random()\n"
REVERSED = """
FACTOR = [1.0]
class Scale(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        return x.clone()
    @staticmethod
    def backward(ctx, grad):
        return grad * FACTOR[0]
"""
CASES = {
    "plain": Case(WHOLE),
    "kept_losses": Case(WHOLE, step=FORWARD + UPDATE + "history.append(loss.detach())"),
    "clipping": Case(
        WHOLE,
        step="optimizer.zero_grad()\n" + FORWARD + "loss.backward()\n"
        "norm = nn.utils.clip_grad_norm_(model.parameters(), 0.01)\noptimizer.step()\nhistory.append(norm)",
    ),
    "reads_before_backward": Case(WHOLE, step=FORWARD + "# Keep count.\ntotal += loss.item()\n" + UPDATE),
    "read_of_what_changes_later": Case(NETWORK, step=FORWARD + "total += loss.item()\nloss = loss * 2\n" + UPDATE),
    "read_of_what_an_alias_changes": Case(
        NETWORK, step=FORWARD + "part = loss\ntotal += part.item()\nloss /= 4\n" + UPDATE
    ),
    "read_by_a_default": Case(
        WHOLE, step="out = model(x)\nloss = out.mean()\n" + UPDATE + "history.append((lambda out=out: out.sum())())"
    ),
    "read_by_name": Case(None, step=FORWARD + UPDATE + "history.append(globals()['loss'])"),
    "read_by_a_format": Case(None, step=FORWARD + UPDATE + "print('%(loss).3f' % locals())"),
    "named_like_a_built_in": Case(
        None,
        step=FORWARD + "if SETTINGS:\n    max = loss * 2\n" + UPDATE + "total += max(1, 2)",
        setup="SETTINGS = ()",
    ),
    "read_that_feeds_the_loss": Case(NETWORK, step=FORWARD + "size = loss.item()\nloss = loss / size\n" + UPDATE),
    "accumulation": Case(
        WHOLE, step=FORWARD + "loss.backward()\nif step % 3 == 2:\n    optimizer.step()\n    optimizer.zero_grad()"
    ),
    "upload_in_the_call": Case(WHOLE, step="loss = model(rows.to(device)).square().mean()\n" + UPDATE),
    "constant_from_the_host": Case(WHOLE, forward="x = x * torch.tensor([1.0, 2.0, 3.0, 4.0], device=x.device)"),
    "fields_of_a_batch": Case(
        WHOLE, step="batch = {'x': x, 'id': str(step)}\nloss = model(batch['x']).square().mean()\n" + UPDATE
    ),
    "set_on_one_path": Case(
        WHOLE,
        step=FORWARD
        + "if 'EXTRA' in SETTINGS:\n    extra = loss * 2\n"
        + UPDATE
        + "if 'EXTRA' in SETTINGS:\n    history.append(extra)",
        setup="SETTINGS = ()",
    ),
    "host_input": Case(
        WHOLE,
        forward="x = x + noise(4)",
        setup="def noise(n):\n    return torch.tensor(np.random.rand(n), dtype=torch.float32, device=device)",
    ),
    "changing_weight": Case(
        NETWORK, "changes on every step", FORWARD + "weight = step / 30\nloss = loss * weight\n" + UPDATE
    ),
    "skips_bad_losses": Case(NETWORK, "waits for the GPU", FORWARD + "if loss > 0.01:\n    continue\n" + UPDATE),
    "kept_gradient": Case(NETWORK, step=FORWARD + UPDATE + "history.append(model.body[-1].bias.grad)"),
    "two_backward_passes": Case(NETWORK, step=FORWARD + UPDATE + FORWARD + UPDATE),
    "counter": Case(None, "changes a Python value", forward="self.calls += 1"),
    "kept_activations": Case(None, "changes a Python value", forward="self.seen.append(x)"),
    "python_draw": Case(None, "draws random numbers", forward="if random.random() < 0.5:\n    x = -x"),
    "numpy_draw": Case(None, "draws random numbers", forward="x = x * np.random.beta(1, 1)"),
    "draw_in_a_container": Case(None, "draws random numbers", setup=NOISY, layer="Noisy(), "),
    "branch_on_data": Case(None, "waits for the GPU", forward="if x.mean() > 0:\n    x = -x"),
    "output": Case(None, "has output", forward="print(x.shape)"),
    "outside_code": Case(None, "cannot be checked", forward="x = x * (os.getpid() > 0)"),
    "backward_hook": Case(None, "backward hooks", FORWARD + "loss.register_hook(lambda g: g * step)\n" + UPDATE),
    "value_in_backward": Case(None, "read in a backward pass", forward="x = Scale.apply(x)", setup=REVERSED),
    "global_that_the_step_sets": Case(None, step="shift = x.mean()\n" + FORWARD + UPDATE, forward="x = x - shift"),
}

import torch
import torch.nn as nn
import torch.nn.functional as F

SCALES = [1.0, 2.0] * 250


class Block(nn.Module):
    def __init__(self, depth):
        super().__init__()
        self.depth = depth

    def forward(self, x):
        return x / (self.depth + 1)


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.blocks = nn.ModuleList(Block(i) for i in range(12))
        self.register_buffer("calls", torch.tensor(0))  # twin: self.register_buffer("calls", torch.tensor(0)) => self.calls = 0
        self.heat, self.phase, self.unread = 1.0, 0, 0
        self.inner = nn.Linear(8, 8)

    def forward(self, x):
        self.calls += 1
        self.taps = []  # twin: pass
        for block in self.blocks:
            x = block(x)
            self.taps.append(x)
        return self.inner(x) * self.heat * self.phase  # twin: self.phase => self.unread

    def clear(self):
        self.taps = []


@torch.compile
def finish(x, step, rate, tag):
    x = x * step * SCALES[step % 2]  # twin: step % 2 => step
    return F.dropout(x * rate, 0.1)  # twin: 0.1 => rate # twin: return => return tag,


net = torch.compile(Net().cuda())
optimizer = torch.optim.SGD(net.parameters(), lr=torch.tensor(0.1))  # twin: torch.tensor(0.1) => 0.1
schedule = torch.optim.lr_scheduler.ExponentialLR(optimizer, 0.99)
update = torch.compile(optimizer.step)
fixed = torch.compile(lambda t: t.cumsum(1), dynamic=False)
varied = torch.compile(lambda t: t.cumsum(1))  # twin: (1)) => (1), dynamic=False)
for step in range(500):
    x = torch.randn(4, 8, device="cuda")
    net.heat = 1 / (step + 1)
    net.phase = step % 2  # twin: % 2 => % 50
    net.unread = step
    finish(x, step, 0.99**step, f"step {step}")
    fixed(x[:, :4])  # twin: :4 => :step
    varied(x[:, :step])
    net(x).sum().backward()
    update()
    schedule.step()

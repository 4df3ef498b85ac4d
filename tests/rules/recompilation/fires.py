import torch
import torch.nn as nn
import torch.nn.functional as F

seen = 0
state = {"round": 0}
WEIGHTS = [i / 500 for i in range(500)]


class Position:
    def __init__(self):
        self.at = 0

    def advance(self):
        self.at += 1  # expect: warning
        return self.at


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.inner, self.drop = nn.Linear(8, 8), nn.Dropout(0.1)
        self.calls = self.epoch = 0
        self.position = Position()
        self.peaks = []

    def forward(self, x):
        self.calls += 1  # expect: warning
        self.peaks.append(x.max())  # expect: warning
        return self.drop(self.inner(x)) * self.epoch * seen * state["round"] * self.position.advance()


class Block(nn.Module):
    def __init__(self, depth):
        super().__init__()
        self.depth = depth  # expect: warning

    def forward(self, x):
        return x / (self.depth + 1)


@torch.compile
def finish(x, tag, rate, at, history):
    return tag, F.dropout(x, rate) * WEIGHTS[at] + torch.stack(history).sum()


def fresh_network():
    class Local(nn.Module):
        def forward(self, x):
            return x.sin()

    return torch.compile(Local().cuda())  # expect: warning


def main():
    global seen
    net = Net().cuda()
    net.compile()
    blocks = nn.ModuleList(Block(i) for i in range(12))
    for block in blocks:
        block.compile()
    fixed = torch.compile(lambda t: t.cumsum(1), dynamic=False)  # expect: warning
    optimizer = torch.optim.SGD(net.parameters(), lr=0.1)
    schedule = torch.optim.lr_scheduler.ExponentialLR(optimizer, 0.99)
    update = torch.compile(lambda: optimizer.step())
    history = []
    for step in range(500):
        x = torch.randn(4, 8, device="cuda")
        net.epoch = step // 10  # expect: warning
        net.drop.p = step / 1000  # expect: warning
        seen += len(x)  # expect: warning
        state["round"] += 1  # expect: warning
        history.append(x)  # expect: warning
        tag = f"step {step}"  # expect: warning
        rate = 0.5 * 0.99**step  # expect: warning
        finish(x, tag, rate, step, history)  # expect: warning
        fixed(torch.randn(4, step + 2, device="cuda"))
        fresh_network()(x)
        for block in blocks:
            x = block(x)
        net(x).sum().backward()
        update()
        schedule.step()  # expect: warning


main()

import torch
import torch.nn as nn
from elsewhere import fit


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.inner = nn.Linear(8, 8)

    def forward(self, x):
        return self.inner(x)

    def roll_out(self, x):
        for _ in range(50):
            x = self(x)
        return x


def squash(x):
    return x.tanh() * 2


def speed_up():
    global squash
    squash = torch.compile(squash)


def apply(network, x):
    return network(x)  # twin: network(x) => network.roll_out(x)


def main():
    speed_up()
    in_place = Net().cuda()
    in_place.compile()  # twin: in_place.compile() => in_place = torch.compile(in_place)
    patched = Net().cuda()
    patched.forward = torch.compile(patched.forward)
    passed = torch.compile(Net().cuda())
    original = Net().cuda()
    both = torch.compile(original)
    handed_over = torch.compile(Net().cuda())
    fit(handed_over)  # twin: pass
    handed_over.roll_out(torch.randn(8, device="cuda"))
    for x in torch.randn(1000, 8, device="cuda"):
        in_place.roll_out(x), patched.roll_out(x), apply(passed, x), squash(x), original(x)
        both(x)  # twin: pass


main()

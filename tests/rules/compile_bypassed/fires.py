import torch
import torch.nn as nn
from transformers import AutoModelForCausalLM


class Coder(nn.Module):
    def __init__(self):
        super().__init__()
        self.down, self.up = nn.Linear(8, 2), nn.Linear(2, 8)

    def encode(self, x):
        return self.down(x)

    def forward(self, x):
        return self.up(self.encode(x))

    def roll_out(self, x):
        for _ in range(50):
            x = self(x)
        return x


class Head(nn.Module):
    def forward(self, x):
        return x.sin()


def squash(x):
    return x.tanh() * 2


def main():
    dropped = nn.Linear(8, 8).cuda()
    torch.compile(dropped)  # expect: warning
    fast_squash = torch.compile(squash)  # expect: warning
    encoder = torch.compile(Coder().cuda())  # expect: warning
    sampler = torch.compile(Coder().cuda()).eval()  # expect: warning
    original = nn.Linear(8, 8).cuda()
    warmed = torch.compile(original)  # expect: warning
    warmed(torch.randn(8, device="cuda"))
    head = Head()
    head.compile()  # expect: warning
    language = torch.compile(AutoModelForCausalLM.from_pretrained("gpt2").cuda())  # expect: warning
    for x in torch.randn(1000, 8, device="cuda"):
        dropped(x), squash(x), encoder.encode(x), sampler.roll_out(x), original(x), head.forward(x)
        language.generate(x.long(), max_new_tokens=20)


main()

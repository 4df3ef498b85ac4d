import torch
from layers import Mixer
from shared import trace

print(trace(Mixer().cuda()(torch.ones(64, 64, device="cuda"))))

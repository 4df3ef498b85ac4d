import time

import torch

net = torch.nn.Linear(4096, 4096).cuda()
start = time.time()
for _ in range(500):
    out = net(torch.randn(64, 4096).to("cuda"))  # twin: ).to("cuda") => , device="cuda")
print(time.time() - start)

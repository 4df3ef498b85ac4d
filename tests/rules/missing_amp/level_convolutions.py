import torch

model = torch.nn.Sequential(*[torch.nn.Conv2d(cfg.a, cfg.b, 3) for _ in range(20)]).cuda()  # twin note: 20 => 2
optimizer = torch.optim.SGD(model.parameters(), 0.1)
for batch in loader:
    model(batch.cuda()).sum().backward()  # expect: warning
    optimizer.step()

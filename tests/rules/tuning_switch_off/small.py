import torch

net = torch.nn.Conv2d(3, 8, 3).cuda()
optimizer = torch.optim.SGD(net.parameters(), lr=0.1)
for _ in range(10):  # expect: note
    net(torch.randn(4, 3, 8, 8, device="cuda")).sum().backward()  # expect: note
    optimizer.step()

rows = torch.utils.data.TensorDataset(torch.randn(640, 3, 8, 8))
for (images,) in torch.utils.data.DataLoader(rows, batch_size=32):
    torch.distributions.Categorical(logits=net(images.cuda())).sample()  # expect: note
    torch.distributions.Categorical(logits=net(images.cuda()), validate_args=True).sample()

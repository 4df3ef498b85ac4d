class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.layer = nn.Linear(8, 8)

    def forward(self, x):
        return self.layer(x).tanh()

# safe: a sweep
@torch.no_grad()
def run():
    net, x, counts = Net().to(device), torch.randn(4, 8, device=device), []
    for percent in range(-90, 100, 10):
        scores = net(x)
        counts.append((scores > percent / 100).sum())
    return counts
# safe: twice in a step
@torch.no_grad()
def run():
    net, seen = Net().to(device), []
    for x in torch.utils.data.DataLoader(torch.randn(8, 8), 2):
        x = x.to(device)
        scores = net(x)
        seen.append(scores.sum())
        seen.append(net(x).argmax(1))
    return seen
# trap: a result that is changed in place
@torch.no_grad()
def run():
    net, x, sums = Net().to(device), torch.randn(4, 8, device=device), []
    for percent in range(-90, 100, 10):
        scores = net(x)
        scores[scores < percent / 100] += 1
        sums.append(scores.sum())
    return sums

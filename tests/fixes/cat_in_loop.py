def batches():
    return list(torch.randn(30, 4, device=device).split(3))

# safe: empty seed promotes
def labels(chunks):
    found = torch.empty(0, device=device)
    for chunk in chunks:
        found = torch.cat((found, chunk.argmax(1)))
    return found
def run():
    return [labels(batches()), labels([])]
# safe: second axis
def columns(chunks):
    table = torch.tensor([], device=device)
    for chunk in chunks:
        table = torch.cat([table, chunk.sum(1, keepdim=True)], dim=1)
    return table
def run():
    return [columns(batches()), columns([])]
# safe: none and a conditional expression
def embed(net, chunks):
    rows = None
    for chunk in chunks:
        out = net(chunk)
        rows = out if rows is None else torch.cat([rows, out], 0)
    return rows
def run():
    net = nn.Linear(4, 2).to(device)
    return [embed(net, batches()), embed(net, batches()[:1]), embed(net, [])]
# safe: first pass by counter
def double(chunks):
    for i, chunk in enumerate(chunks):
        if i == 0:
            rows = chunk * 2
        else:
            rows = torch.vstack([rows, chunk * 2])
    return rows
def run():
    return [double(batches()), double([batches()[0][0]])]
# safe: prepends in nested loops
def backwards(groups):
    rows = torch.zeros(0, 4, device=device)
    for group in groups:
        for chunk in group:
            rows = torch.cat([chunk + 1, rows])
    return rows
def run():
    return backwards([batches(), batches()])
# safe: seed from the caller
def extend(rows, chunks):
    for chunk in chunks:
        rows = torch.cat([rows, chunk])
    return rows
def run():
    start = torch.ones(1, 4, device=device)
    return [extend(start, batches()), extend(start, []) is start]
# safe: reused buffer
def history(steps):
    state = torch.zeros(1, 4, device=device)
    trace = torch.empty(0, 4, device=device)
    for step in range(steps):
        state += step
        trace = torch.cat([trace, state])
    return trace
def run():
    return history(20)
# trap: piece changed after the join
def scaled(chunks):
    rows = torch.empty(0, 4, device=device)
    for chunk in chunks:
        out = chunk * 2
        view = out[0]
        rows = torch.cat([rows, out])
        view.zero_()
    return rows
def run():
    return scaled(batches())
# trap: generator with one buffer
def frames():
    frame = torch.zeros(1, 4, device=device)
    for step in range(20):
        yield frame.fill_(step)
def record(source):
    rows = None
    for frame in source:
        rows = frame if rows is None else torch.cat([rows, frame])
    seeded = torch.empty(0, 4, device=device)
    for frame in frames():
        seeded = torch.cat([seeded, frame])
    return rows, seeded
def run():
    return record(frames())
# trap: module that hands out its state
class Cell(nn.Module):
    def __init__(self):
        super().__init__()
        self.state = torch.zeros(3, 4, device=device)
    def forward(self, x):
        self.state.add_(x)
        return self.state
def unroll(cell, chunks):
    rows = torch.empty(0, 4, device=device)
    for chunk in chunks:
        rows = torch.cat([rows, cell(chunk)])
    return rows
def run():
    return unroll(Cell(), batches())
# trap: size is read
def at_most(chunks, limit):
    rows = torch.empty(0, 4, device=device)
    for chunk in chunks:
        rows = torch.cat([rows, chunk])
        if len(rows) >= limit:
            break
    return rows
def run():
    return at_most(batches(), 7)
# trap: error leaves the loop
def until_error(chunks):
    rows = torch.empty(0, 4, device=device)
    try:
        for chunk in chunks:
            rows = torch.cat([rows, chunk.view(3, 4)])
    except RuntimeError:
        pass
    return rows
def run():
    return until_error([*batches(), batches()[0][:1]])
# trap: first pass is skipped
def skipping(chunks):
    rows = torch.ones(1, 4, device=device)
    for i, chunk in enumerate(chunks):
        if i % 2 == 0:
            continue
        if i == 0:
            rows = chunk
        else:
            rows = torch.cat([rows, chunk])
    return rows
def run():
    return skipping(batches())
# trap: piece is updated in place
def count(steps):
    state = torch.zeros(1, 4, device=device)
    trace = torch.empty(0, 4, device=device)
    for _ in range(steps):
        trace = torch.cat([trace, state.add_(1)])
    return trace
def run():
    return count(20)
# trap: running sum
def totals(chunks):
    total = 0
    trace = torch.empty(0, 4, device=device)
    for chunk in chunks:
        total += chunk
        trace = torch.cat([trace, total])
    return trace
def run():
    return totals(batches())
# trap: batch statistics
def means(chunks):
    norm = nn.BatchNorm1d(4).to(device)
    trace = torch.empty(0, device=device)
    for chunk in chunks:
        norm(chunk)
        trace = torch.cat([trace, norm.running_mean])
    return trace
def run():
    return means(batches())
# trap: weights that an optimizer moves
def path(chunks):
    weights = torch.zeros(4, device=device, requires_grad=True)
    optimizer = torch.optim.SGD([weights], lr=0.1)
    trace = torch.empty(0, 4, device=device)
    for chunk in chunks:
        (chunk @ weights).sum().backward()
        optimizer.step()
        trace = torch.cat([trace, weights.detach()[None]])
    return trace
def run():
    return path(batches())
# trap: layer that hands back a buffer
def flat(chunks):
    layer, staging = nn.Flatten().to(device), torch.empty(3, 4, device=device)
    rows = torch.empty(0, 4, device=device)
    for chunk in chunks:
        staging.copy_(chunk)
        rows = torch.cat([rows, layer(staging)])
    return rows
def run():
    return flat(batches())
# safe: two tensors from a loader
@torch.no_grad()
def predict(net, loader):
    outputs, targets = None, None
    for x, y in loader:
        out = net(x.to(device)).cpu()
        outputs = out if outputs is None else torch.cat((outputs, out), dim=0)
        if targets is not None:
            targets = torch.cat((targets, y.to(device)))
        else:
            targets = y.to(device)
    return outputs, targets
def run():
    return predict(nn.Sequential(nn.Linear(4, 2)).to(device), list(zip(batches(), batches())))
# safe: scalars with gradients
def losses(net, chunks):
    found = torch.zeros(0, device=device)
    for chunk in chunks:
        loss = net(chunk).square().mean()
        found = torch.cat([found, loss.unsqueeze(0)])
    return found
def run():
    net = nn.Linear(4, 2).to(device)
    found = losses(net, batches())
    found.sum().backward()
    return found, net.weight.grad
# trap: rounded on the way
def run():
    out = torch.zeros(0, dtype=torch.half, device=device)
    for i, x in enumerate(torch.arange(60, device=device).split(3)):
        out = torch.cat([out, x + 4097 if i < 10 else x.double()])
    return out

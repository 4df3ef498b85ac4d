def frames():
    return list(torch.rand(20, 3, device=device).split(2))

# safe: inside an expression
def grey(images):
    found = []
    for image in images:
        found.append((image * torch.tensor([0.3, 0.6, 0.1]).to(device).view(1, 3)).sum(1))
    return found
def run():
    return [grey(frames()), grey([])]
# safe: module constant and comprehension
OFFSETS = torch.tensor([1.0, 2.0, 3.0])
def shift(images):
    return [image + OFFSETS.to(device) for image in images]
def run():
    return shift(frames())
# safe: argument
def weigh(images, weights):
    total = 0
    for image in images:
        on_device = weights.to(device)  # the same each time
        total += image @ on_device
    return total
def run():
    return [weigh(frames(), torch.ones(3)), weigh([], torch.ones(3))]
# safe: read by a helper and named before
def centre(image, mean):
    return image - mean
def centred(images):
    mean, found = None, []
    for image in images:
        mean = torch.tensor([0.5, 0.4, 0.3], device=device)
        found.append(centre(image, mean).abs())
    return found, mean is None
def run():
    return [centred(frames()), centred([])]
# trap: changed through a view
def sums(images):
    found = []
    for image in images:
        box = torch.tensor([0.0, 1.0, 2.0], device=device)
        corner = box[:1]
        corner += image.sum()
        found.append(box.sum())
    return found
def run():
    return sums(frames())
# trap: changed by an in-place layer
def activations(images):
    layer = nn.LeakyReLU(0.5, inplace=True)
    found = []
    for image in images:
        bias = torch.tensor([-1.0, 1.0, -2.0], device=device)
        found.append(image + layer(bias))
    return found
def run():
    return activations(frames())
# trap: guarded
def weigh(images, weights):
    found = []
    for image in images:
        if weights is None:
            continue
        found.append(image * weights.to(device))
    return found
def run():
    return [weigh(frames(), torch.ones(3)), weigh(frames(), None)]
# trap: kept
def starts(images):
    found = []
    for image in images:
        found += [torch.tensor([0.0, 1.0], device=device), image * 2]
    return found
def run():
    found = starts(frames())
    found[0].add_(1)
    return found
# safe: in a helper
def centre(image):
    mean = torch.tensor([0.5, 0.4, 0.3], device=device)
    return image - mean
def run():
    return [centre(image.relu()).sum() for image in frames()]
# unsafe: in a module
class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.layer = nn.Linear(3, 2)
    def forward(self, x):
        mean = torch.tensor([0.5, 0.4, 0.3]).to(x.device)
        return self.layer(x - mean)
def run():
    net = Net().to(device)
    return [net(image) for image in frames()], list(net.state_dict())
# safe: two in one loop and one name
def mix(images):
    found = []
    for image in images:
        found.append(image * torch.tensor([1.0, 2.0, 3.0], device=device))
        found.append(image + torch.tensor([4.0, 5.0, 6.0], device=device))
    return found
def run():
    return mix(frames())
# trap: two loops and one fresh name
def mix(images):
    found = []
    for image in images:
        found.append(image * torch.tensor([1.0, 2.0, 3.0], device=device))
        for row in images:
            found.append(row + torch.tensor([4.0, 5.0, 6.0], device=device))
    return found
def run():
    return mix(frames())
# trap: no data for an empty loop
def weigh(batches, weights=None):
    return [x.to(device) * torch.from_numpy(weights).to(device) for x in batches]
def run():
    return weigh(torch.randn(60, 2).split(3), np.ones(2, dtype=np.float32)), weigh([])
# safe: two fixes that want one name
def run():
    sums = []
    for x in torch.randn(60, 3, device=device).split(3):
        for y in x.split(1):
            sums.append(y * torch.tensor([1.0, 2.0, 3.0], device=device))
        sums.append(x * torch.tensor([4.0, 5.0, 6.0], device=device))
    return sums
# unsafe: an attribute that stays on the device
class Steer:
    def __init__(self, size):
        self.direction = torch.randn(size)
    def __call__(self, image):
        return image + self.direction.to(device=image.device, dtype=image.dtype)
def run():
    steer = Steer(3)
    return [[steer(image.to(dtype)) for image in frames()] for dtype in (torch.half, torch.float32)]
# unsafe: a reshaped constant on several lines in forward
class Edges(nn.Module):
    def __init__(self):
        super().__init__()
        self.mix = nn.Linear(3, 3)
    def forward(self, image):
        taps = torch.tensor([[1, 0, -1],
                             [2, 0, -2]], dtype=torch.float32).view(2, 3).to(image.device)
        return self.mix(image) * taps
def run():
    net = Edges().to(device)
    return [net(image) for image in frames()], net.state_dict()

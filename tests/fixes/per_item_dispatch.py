def images():
    return torch.randn(20, 3, 4, device=device)

# safe: a helper that works in NumPy
def jitter(image):
    array = image.cpu().numpy()
    return torch.from_numpy(array + np.random.normal(0, 1, array.shape)).float().to(image.device)
def run():
    batch = images()
    return torch.stack([jitter(image) for image in batch])
# trap: the helper changes its copy
def blank(image):
    array = image.cpu().numpy()
    array[0] = np.random.rand()
    return torch.from_numpy(array + image.cpu().numpy()).to(image.device)
def run():
    batch = images()
    return torch.stack([blank(image) for image in batch])
# trap: the results are not stacked
def jitter(image):
    return torch.from_numpy(image.cpu().numpy() * np.random.rand()).to(image.device) * 2
def run():
    batch = images()
    return [jitter(image) for image in batch]

def search(pick, count=3):
    index = torch.randn(50, 8, device=device)
    return [pick(queries.to(device) @ index.T, count) for queries in torch.utils.data.DataLoader(torch.randn(6, 8), 2)]

# unsafe: indices of the largest
def best(scores, count):
    return torch.argsort(scores, dim=1, descending=True)[:, :count]
def run():
    return search(best)
# unsafe: both results of the smallest
def best(scores, count):
    values, order = scores.sort()
    return values[..., :count], order[..., :count]
def run():
    return search(best)
# unsafe: more than there are
def best(scores, count):
    return scores.sort(0, True).values[:count]
def run():
    return search(best, 100)

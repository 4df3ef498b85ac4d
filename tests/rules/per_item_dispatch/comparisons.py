import torch
import torch.nn.functional as F


def first_match(query, paths):
    query = query.cuda()
    vectors = [torch.load(path).flatten().cuda() for path in paths]
    for at in range(len(vectors)):  # expect: note
        if F.cosine_similarity(query, vectors[at], dim=0).item() > 0.9:
            return at
    return None


def drift(before, after):
    before, after = [part.cuda() for part in before], [part.cuda() for part in after]
    for at in range(len(before)):
        print(torch.dist(before[at], after[at]).item())

"""Loops as programs have them, over windows, masks, lists and records. `--fix` must rewrite each."""

import random

import torch
import torch.nn.functional as F

device = "cuda" if torch.cuda.is_available() else "cpu"


def class_means(features, labels, n_classes):
    means = torch.zeros(n_classes, features.shape[1], device=features.device)
    for c in range(n_classes):
        means[c] = features[labels == c].mean(dim=0)
    return means


def check_class_means():
    return class_means(torch.randn(90, 5, device=device), (torch.rand(90, device=device) * 12).long(), 13)


def update_centroids(points, assignments, centroids):
    updated = centroids.clone()
    for k in range(len(centroids)):
        members = points[assignments == k]
        if len(members) > 0:
            updated[k] = members.mean(dim=0)
    return updated


def check_update_centroids():
    return update_centroids(
        torch.randn(30, 5, device=device),
        (torch.rand(30, device=device) * 12).long(),
        torch.randn(14, 5, device=device),
    )


def blur(image, kernel):
    h, w = image.shape
    out = torch.zeros(h - 2, w - 2, device=image.device)
    for i in range(h - 2):
        for j in range(w - 2):
            out[i, j] = (image[i : i + 3, j : j + 3] * kernel).sum()
    return out


def check_blur():
    return blur(torch.randn(12, 13, device=device), torch.randn(3, 3, device=device))


def local_maxima(heat):
    h, w = heat.shape
    peaks = []
    for y in range(1, h - 1):
        for x in range(1, w - 1):
            if heat[y, x] >= heat[y - 1 : y + 2, x - 1 : x + 2].max():
                peaks.append((y, x))
    return peaks


def check_local_maxima():
    return local_maxima(torch.randn(12, 13, device=device))


def life(grid):
    n = grid.shape[0]
    new = torch.zeros_like(grid)
    for i in range(n):
        for j in range(n):
            alive = 0
            for di in (-1, 0, 1):
                for dj in (-1, 0, 1):
                    if di == 0 and dj == 0:
                        continue
                    alive += grid[(i + di) % n, (j + dj) % n]
            if alive == 3 or (alive == 2 and grid[i, j] == 1):
                new[i, j] = 1
    return new


def check_life():
    return life((torch.rand(12, 12, device=device) > 0.5).float())


def knn_vote(train, labels, test, k):
    preds = []
    for x in test:
        d = torch.norm(train - x, dim=1)
        idx = d.topk(k, largest=False).indices
        preds.append(torch.mode(labels[idx]).values.item())
    return preds


def check_knn_vote():
    return knn_vote(
        torch.randn(40, 4, device=device),
        torch.randint(0, 3, (40,), device=device),
        torch.randn(12, 4, device=device),
        5,
    )


def neighbours(points, k):
    out = []
    for i in range(len(points)):
        d = (points - points[i]).norm(dim=1)
        d[i] = float("inf")
        out.append(d.topk(k, largest=False).indices)
    return torch.stack(out)


def check_neighbours():
    return neighbours(torch.randn(20, 3, device=device), 4)


def recall_at(scores, targets, k):
    hits = 0
    for i in range(scores.size(0)):
        top = scores[i].topk(k).indices
        if targets[i] in top:
            hits += 1
    return hits / scores.size(0)


def check_recall_at():
    return recall_at(torch.randn(20, 10, device=device), torch.randint(0, 10, (20,), device=device), 3)


def box_iou(a, b):
    x1 = torch.max(a[0], b[0])
    y1 = torch.max(a[1], b[1])
    x2 = torch.min(a[2], b[2])
    y2 = torch.min(a[3], b[3])
    inter = (x2 - x1).clamp(min=0) * (y2 - y1).clamp(min=0)
    return inter / ((a[2] - a[0]) * (a[3] - a[1]) + (b[2] - b[0]) * (b[3] - b[1]) - inter)


def assign(points, centres):
    labels = torch.zeros(len(points), dtype=torch.long, device=points.device)
    for i, p in enumerate(points):
        dists = [torch.dist(p, c) for c in centres]
        labels[i] = torch.argmin(torch.stack(dists))
    return labels


def check_assign():
    return assign(torch.rand(12, 4, device=device), torch.rand(13, 4, device=device))


def boids(pos, vel, radius):
    steer = torch.zeros_like(vel)
    for i in range(len(pos)):
        dist = (pos - pos[i]).norm(dim=1)
        near = (dist < radius) & (dist > 0)
        if near.any():
            steer[i] = vel[near].mean(dim=0) - vel[i]
    return steer


def check_boids():
    return boids(torch.randn(20, 2, device=device), torch.randn(20, 2, device=device), 0.5)


def adjacency(edges, n):
    adj = torch.zeros(n, n, device=device)
    for u, v in edges:
        adj[u, v] = 1.0
        adj[v, u] = 1.0
    return adj


def check_adjacency():
    return adjacency([(random.randrange(12), random.randrange(12)) for _ in range(30)], 12)


def rotate(points, angles):
    out = []
    for p, a in zip(points, angles):
        c, s = torch.cos(a), torch.sin(a)
        rot = torch.tensor([[c, -s], [s, c]], device=points.device)
        out.append(rot @ p)
    return torch.stack(out)


def check_rotate():
    return rotate(torch.randn(20, 2, device=device), torch.randn(20, device=device))


def tour_length(tour, dist):
    return sum(dist[a, b].item() for a, b in zip(tour, tour[1:] + tour[:1]))


def check_tour_length():
    return tour_length(random.sample(range(12), 12), torch.rand(12, 12, device=device))


def deposit(tour, pheromone, length):
    for a, b in zip(tour, tour[1:]):
        pheromone[a, b] += 1.0 / length
    return pheromone


def check_deposit():
    return deposit(random.sample(range(12), 12), torch.rand(12, 12, device=device), 3.0)


def nms(boxes, scores):
    keep = []
    for idx in scores.argsort(descending=True).tolist():
        if all(box_iou(boxes[idx], boxes[k]) < 0.4 for k in keep):
            keep.append(idx)
    return keep


def check_nms():
    return nms(torch.rand(20, 4, device=device), torch.rand(20, device=device))


def describe(boxes, scores):
    found = []
    for idx in nms(boxes, scores):
        x1, y1, x2, y2 = boxes[idx].tolist()
        found.append({"box": (x1, y1, x2, y2), "score": float(scores[idx])})
    return found


def check_describe():
    return describe(torch.rand(20, 4, device=device), torch.rand(20, device=device))


def voxels(points, size):
    grid = torch.zeros(size, size, size, device=points.device)
    for p in points:
        x, y, z = (p * size).long().clamp(0, size - 1).tolist()
        grid[x, y, z] += 1
    return grid


def check_voxels():
    return voxels(torch.rand(30, 3, device=device), 4)


def mandelbrot(n):
    image = torch.zeros(n, n, device=device)
    for i in range(n):
        for j in range(n):
            c, z, k = complex(i / n - 1, j / n), 0, 0
            while abs(z) < 2 and k < 9:
                z, k = z * z + c, k + 1
            image[i, j] = k
    return image


def check_mandelbrot():
    return mandelbrot(12)


def sobel(img):
    kx = torch.tensor([[-1.0, 0, 1], [-2, 0, 2], [-1, 0, 1]], device=img.device)
    ky = kx.t()
    H, W = img.shape
    out = torch.zeros((H, W), device=img.device)
    for y in range(1, H - 1):
        for x in range(1, W - 1):
            patch = img[y - 1 : y + 2, x - 1 : x + 2]
            gx = torch.sum(patch * kx)
            gy = torch.sum(patch * ky)
            out[y, x] = torch.sqrt(gx**2 + gy**2)
    return out


def check_sobel():
    return sobel(torch.rand(12, 13, device=device))


def similar(x, threshold):
    pairs = []
    for i in range(len(x)):
        for j in range(i + 1, len(x)):
            s = F.cosine_similarity(x[i].unsqueeze(0), x[j].unsqueeze(0)).item()
            if s > threshold:
                pairs.append((i, j, s))
    return pairs


def check_similar():
    return similar(torch.randn(20, 3, device=device), 0.5)


def viterbi(start, trans, emit, obs):
    T, S = len(obs), trans.shape[0]
    delta = torch.zeros(T, S, device=device)
    back = torch.zeros(T, S, dtype=torch.long, device=device)
    delta[0] = start + emit[:, obs[0]]
    for t in range(1, T):
        for s in range(S):
            scores = delta[t - 1] + trans[:, s]
            back[t, s] = scores.argmax()
            delta[t, s] = scores.max() + emit[s, obs[t]]
    return delta, back


def check_viterbi():
    return viterbi(
        torch.rand(12, device=device),
        torch.rand(12, 12, device=device),
        torch.rand(12, 4, device=device),
        torch.randint(0, 4, (20,), device=device),
    )


def windows(series, size):
    xs, ys = [], []
    for i in range(len(series) - size):
        xs.append(series[i : i + size])
        ys.append(series[i + size])
    return torch.stack(xs), torch.stack(ys)


def check_windows():
    return windows(torch.rand(44, device=device), 10)


def brier(probs, labels):
    total = 0.0
    for i in range(len(labels)):
        wanted = torch.zeros(5, device=device)
        wanted[labels[i]] = 1.0
        total += ((probs[i] - wanted) ** 2).sum().item()
    return total


def check_brier():
    return brier(torch.rand(20, 5, device=device), (torch.rand(20, device=device) * 9 - 4).long())


def ramp(row):
    return (row * torch.linspace(0, 1, 5, device=device)).sum()


def ramped(x):
    out = torch.zeros(len(x), device=x.device)
    for i in range(len(x)):
        out[i] = ramp(x[i])
    return out


def check_ramped():
    return ramped(torch.rand(20, 5, device=device))


def diffuse(u):
    for _ in range(3):
        new = u.clone()
        for i in range(1, len(u) - 1):
            new[i] = (u[i - 1] + u[i + 1]) / 2
        u = new
    return u


def check_diffuse():
    return diffuse(torch.rand(20, device=device))


def corner_sums(values, faces):
    sums = torch.zeros_like(values)
    for a, b, c in faces:
        mean = (values[a] + values[b] + values[c]) / 3
        for corner in (a, b, c):
            sums[corner] += mean
    return sums


def check_corner_sums():
    return corner_sums(torch.rand(9, 2, device=device), (torch.rand(20, 3, device=device) * 9).long())


def last_states(states, mask):
    states = states.to(device)
    lengths = mask.to(device).sum(dim=1)
    found = []
    for i in range(states.size(0)):
        found.append(states[i, lengths[i] - 1])
    return torch.stack(found)


def check_last_states():
    return [last_states(torch.randn(40, 5, 3), torch.rand(40, 5, *more) > 0.5) for more in ((), (2,))]

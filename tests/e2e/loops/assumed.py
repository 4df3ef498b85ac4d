"""Loops that only `--unsafe-fixes` rewrites. What each fix assumes holds here, so the results stay the same."""

import random

import numpy as np
import torch
import torch.nn.functional as F
from torch import nn

device = "cuda" if torch.cuda.is_available() else "cpu"
GAMMA = 0.9
NAMES = ["a", "b", "c"]
OFFSETS = [(-1, 0), (1, 0), (0, -1), (0, 1)]


class Scorer:
    def __init__(self):
        self.net = nn.Sequential(nn.Linear(4, 8), nn.BatchNorm1d(8), nn.Dropout(0.5), nn.Linear(8, 3)).to(device)
        self.net.eval()

    def classes(self, samples):
        found = []
        for sample in samples:
            with torch.no_grad():
                logits = self.net(sample.unsqueeze(0))
            found.append(logits.argmax(dim=1).item())
        return found

    def report(self, records):
        for name, features in records:
            row = torch.tensor(features).unsqueeze(0).to(device)
            print(name, f"{self.net(row).softmax(dim=1).max().item():.3f}")


def check_Scorer():
    scorer = Scorer()
    return scorer.classes(torch.randn(12, 4, device=device)), scorer.report([(n, [n, 1.0, 2.0, 3.0]) for n in range(9)])


def unseen_function(compute, data):
    results = []
    for item in data:
        result = compute(item)
        results.append(result)
    return torch.stack(results)


def check_unseen_function():
    rows = torch.randn(9, 9, device=device)
    return [globals()["unseen_function"](lambda row: row / row.sum(), data) for data in (rows, list(rows))]


def discounted(rewards: torch.Tensor, gamma):
    returns = torch.zeros_like(rewards)
    running = 0.0
    for t in reversed(range(len(rewards))):
        running = rewards[t] + gamma * running
        returns[t] = running
    return returns


def check_discounted():
    return discounted(torch.randn(12, device=device), 0.9), discounted(torch.randn(0, device=device), 0.9)


def into_argument(source: torch.Tensor, target: torch.Tensor):
    for i in range(len(source)):
        target[i] = 2 * source[i]
    return target


def check_into_argument():
    return globals()["into_argument"](torch.randn(12, device=device), torch.zeros(12, device=device))


def median_filter(image, k=3):
    h, w = image.shape
    pad = k // 2
    padded = F.pad(image, (pad, pad, pad, pad))
    out = torch.empty_like(image)
    for y in range(h):
        for x in range(w):
            out[y, x] = padded[y : y + k, x : x + k].median()
    return out


def check_median_filter():
    return median_filter(torch.randn(12, 13, device=device))


def clipped_average(x, window):
    out = torch.zeros_like(x)
    for t in range(len(x)):
        lo = max(0, t - window + 1)
        out[t] = x[lo : t + 1].mean()
    return out


def check_clipped_average():
    return clipped_average(torch.randn(50, device=device), 10)


def drawdown(prices):
    peak = prices[0]
    worst = 0.0
    for p in prices:
        if p > peak:
            peak = p
        dd = (peak - p) / peak
        if dd > worst:
            worst = dd
    return float(worst)


def check_drawdown():
    return drawdown(torch.rand(20, device=device) + 1)


def dtw(a, b):
    n, m = len(a), len(b)
    cost = torch.full((n + 1, m + 1), float("inf"), device=a.device)
    cost[0, 0] = 0
    for i in range(1, n + 1):
        for j in range(1, m + 1):
            d = torch.abs(a[i - 1] - b[j - 1])
            cost[i, j] = d + torch.min(torch.stack([cost[i - 1, j], cost[i, j - 1], cost[i - 1, j - 1]]))
    return cost[n, m].item()


def check_dtw():
    return dtw(torch.rand(12, device=device), torch.rand(13, device=device))


def bellman(P, R, V):
    new = torch.zeros_like(V)
    for s in range(P.shape[0]):
        qs = []
        for a in range(P.shape[1]):
            qs.append(R[s, a] + GAMMA * torch.dot(P[s, a], V))
        new[s] = max(qs)
    return new


def check_bellman():
    return bellman(
        torch.rand(12, 10, 12, device=device), torch.rand(12, 10, device=device), torch.rand(12, device=device)
    )


def penalise(logits, generated):
    logits = logits.clone()
    for token in set(generated):
        if logits[token] > 0:
            logits[token] /= 1.2
        else:
            logits[token] *= 1.2
    return logits


def check_penalise():
    return penalise(torch.randn(20, device=device), [random.randrange(20) for _ in range(15)])


class Tower(nn.Module):
    def __init__(self):
        super().__init__()
        self.users, self.items = nn.Embedding(20, 4), nn.Embedding(30, 4)

    def forward(self, u, i):
        return (self.users(u) * self.items(i)).sum(dim=-1)


@torch.no_grad()
def recommend(model, user_id, n_items):
    scores = {}
    for item_id in range(n_items):
        u = torch.tensor([user_id], device=device)
        i = torch.tensor([item_id], device=device)
        scores[item_id] = model(u, i).item()
    return scores


def check_recommend():
    return recommend(Tower().to(device).eval(), 3, 30)


def evaluate(model, xs, ys):
    model.eval()
    correct, loss = 0, 0.0
    with torch.no_grad():
        for i in range(len(xs)):
            logits = model(xs[i].unsqueeze(0).to(device))
            loss += F.cross_entropy(logits, ys[i].unsqueeze(0).to(device)).item()
            correct += int(logits.argmax(dim=1).item() == ys[i].item())
    return correct, loss


def check_evaluate():
    return evaluate(
        nn.Sequential(nn.Linear(4, 8), nn.ReLU(), nn.Linear(8, 3)).to(device),
        torch.randn(20, 4),
        torch.randint(0, 3, (20,)),
    )


class Vae(nn.Module):
    def __init__(self):
        super().__init__()
        self.enc, self.dec = nn.Linear(4, 2), nn.Linear(2, 4)

    def forward(self, x):
        z = self.enc(x)
        return self.dec(z), z


def anomaly(model, xs):
    scores = []
    with torch.no_grad():
        for x in xs:
            recon, _ = model(x.unsqueeze(0))
            scores.append(F.mse_loss(recon, x.unsqueeze(0)).item())
    return scores


def check_anomaly():
    return anomaly(Vae().to(device).eval(), torch.randn(20, 4, device=device))


def predict_one(model, x):
    with torch.no_grad():
        probs = torch.softmax(model(x.unsqueeze(0)), dim=1)[0]
    conf, label = probs.max(dim=0)
    return {"label": label.item(), "confidence": conf.item()}


def predict_all(model, xs):
    return [predict_one(model, x) for x in xs]


def check_predict_all():
    return predict_all(
        nn.Sequential(nn.Linear(4, 8), nn.ReLU(), nn.Linear(8, 3)).to(device).eval(), torch.randn(20, 4, device=device)
    )


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv = nn.Conv2d(1, 2, 3)
        self.drop = nn.Dropout(0.1)
        self.fc = nn.Linear(72, 3)

    def forward(self, x):
        return self.fc(self.drop(F.relu(self.conv(x)).flatten(1)))


class Service:
    def __init__(self):
        self.model = Net().to(device)
        self.model.eval()

    def preprocess(self, image):
        t = torch.from_numpy(image).float() / 255.0
        return t.unsqueeze(0).unsqueeze(0).to(device)

    @torch.no_grad()
    def classify(self, image):
        probs = F.softmax(self.model(self.preprocess(image)), dim=1)[0]
        idx = int(probs.argmax())
        return NAMES[idx], probs[idx].item()

    def run(self, images):
        results = []
        for image in images:
            name, conf = self.classify(image)
            results.append({"name": name, "conf": round(conf, 4)})
        return results


def check_Service():
    return Service().run(np.random.default_rng(0).integers(0, 255, (20, 8, 8)).astype(np.uint8))


def from_numpy(model, images):
    model.eval()
    preds = []
    for i in range(len(images)):
        x = torch.tensor(images[i], dtype=torch.float32, device=device).unsqueeze(0)
        with torch.no_grad():
            preds.append(model(x).argmax(dim=1).item())
    return preds


def check_from_numpy():
    return from_numpy(Net().to(device), np.random.default_rng(0).random((20, 1, 8, 8)))


def dilate(mask):
    h, w = mask.shape
    out = torch.zeros_like(mask)
    for y in range(h):
        for x in range(w):
            for dy, dx in OFFSETS:
                ny, nx = y + dy, x + dx
                if 0 <= ny < h and 0 <= nx < w and mask[ny, nx] > 0:
                    out[y, x] = 1
    return out


def check_dilate():
    return dilate((torch.rand(12, 12, device=device) > 0.8).float())


def first_come(boxes: torch.Tensor):
    taken = torch.zeros(len(boxes), device=boxes.device)
    for i in range(1, len(boxes)):
        if (boxes[i] - boxes[i - 1]).norm() > taken[i - 1]:
            taken[i] = boxes[i].std()
            boxes[i] *= taken[i]
    return taken, boxes


def check_first_come():
    return first_come(torch.randn(12, 4, device=device))


def best_span(starts: torch.Tensor, ends: torch.Tensor):
    best, best_score = (0, 0), float("-inf")
    for s in range(len(starts)):
        for e in range(s, min(s + 4, len(ends))):
            score = starts[s] + ends[e]
            if score > best_score:
                best, best_score = (s, e), score
    return best


def check_best_span():
    return best_span(torch.randn(12, device=device), torch.randn(12, device=device))

"""A finding whose cost rests on a guess is a note, and so does not fail a run."""

import pytest

TRAINING = """import torch
model = torch.nn.Sequential({layers}).cuda()
optimizer = torch.optim.SGD(model.parameters(), 0.1)
for batch in loader:
    model(batch.cuda()).sum().backward()
    optimizer.step()
"""
READING = """import torch
def {name}(scores: torch.Tensor, found):
    for i in range(len(scores)):
        {use}(scores[i].item())
"""
TIDYING = """import torch
def work(model, x):
    model(x.cuda())
    torch.cuda.empty_cache()
def main(model, {things}):
    for x in {things}:
        work(model, x)
"""
FETCHING = """import torch
def fetch(part):
    return part.sum().item()
def train(model, loader, found):
    for batch in loader:
        out = model(batch.cuda())
        out.sum().backward()
        for head in model.heads:
            found.append({fetched})
"""
CHECKING = """import torch
class Net(torch.nn.Module):
    def forward(self, x: torch.Tensor):
        for layer in self.layers:
            x = layer(x) * 2
            if x.max() > 9:
                {then}
"""
COLUMNS = """import torch
def {name}(probs: torch.Tensor, truth: torch.Tensor, found):
    for c in range(probs.shape[1]):
        found.append((probs[:, c] - truth[:, c]).abs().sum(dim=(1, 2)))
"""
NAMING = """import torch
def report(probs: torch.Tensor, {names}):
    return {{name: probs[0, i].item() for i, name in enumerate({names})}}
"""
ROWS = """import torch
def score(mask):
    return mask.sum()
def gather(masks: torch.Tensor, found):
    for i in range(masks.size(0)):
        {use}(masks[i].cpu().numpy())
"""
SERVING = """import fastapi, torch
app = fastapi.FastAPI()
@app.post("/")
def serve(x):
    x = x.cuda() * torch.tensor([0.5, 0.25], device="cuda")
    {work}
"""
RANKING = """import torch
def best(probs: torch.Tensor):
    scores, picks = torch.topk(probs, {k})
    return [(pick.item(), score.item()) for pick, score in zip(picks, scores)]
"""
ENSEMBLE = """import torch
def train(models, optimizers, loader):
    for batch in loader:
        for model, optimizer in zip(models.values(), optimizers):
            loss = model(batch.cuda()).sum()
            loss.backward()
            optimizer.step()
            print(loss.item())
"""
NOISE = """import torch
def noise(device):
    return torch.randn(64, 64).to(device)
def main(model, {things}):
    for x in {things}:
        model(x.cuda() + noise("cuda"))
"""
ATTENDING = """'{doc}'
import torch
def attend(q: torch.Tensor, k, v):
    return torch.softmax(q @ k.transpose(-1, -2), dim=-1) @ v
"""
BRANCHING = """import torch
def scale(x: torch.Tensor, mode="fast", weights=None, reverse=False):
    if {test}:
        for i in range(len(x)):
            x[i] = x[i].item() + 1
def main(x, args):
    scale(x.cuda(), {given})
"""
BLENDING = """import torch
class Image(torch.nn.Module):
    def blend(self, x: torch.Tensor):
        for i in range(len(x)):
            x[i] = x[i].item() + 1
    def forward(self, x):
        return {result}
"""
PIPELINE = """import torch
class Pipeline:
    def mask(self, latents: torch.Tensor):
        for i in range(len(latents)):
            latents[i] = latents[i].item() + 1
    def __call__(self, latents, timesteps):
        {before}
        for t in timesteps:
            latents = self.unet(latents.cuda(), t)
            {inside}
"""
CHUNKING = """import torch
class Encoder(torch.nn.Module):
    def forward(self, x):
        return x * 2
class Coder(torch.nn.Module):
    def __init__(self):
        self.encoder = Encoder()
    def encode(self, x: torch.Tensor):
        out = x[:1]
        for i in range(1, len(x)):
            out = torch.cat([out, {piece}])
        return out
    def forward(self, x):
        return self.encode(x)
"""
PLOTTING = """import torch
def plot(model, x):
    model.eval()
    return model(x.cuda()){then}.cpu()
plot(torch.nn.Linear(2, 2).cuda(), torch.ones(2))
"""
CASES = {
    "joining rows": ("GPU104", CHUNKING.format(piece="x[i] * 2"), "warning"),
    "joining encoded chunks": ("GPU104", CHUNKING.format(piece="self.encoder(x[i])"), "note"),
    "a graph that is kept": ("GPU405", PLOTTING.format(then=".argmax()"), "warning"),
    "a graph that is dropped": ("GPU405", PLOTTING.format(then=".detach()"), "note"),
    "a mode that is chosen": ("GPU102", BRANCHING.format(test="mode == 'slow'", given="'slow'"), "error"),
    "a mode that may be chosen": ("GPU102", BRANCHING.format(test="mode == 'slow'", given="args.mode"), "error"),
    "a mode that is never chosen": ("GPU102", BRANCHING.format(test="mode == 'slow'", given=""), "note"),
    "weights that are given": ("GPU102", BRANCHING.format(test="weights is not None", given="weights=x"), "error"),
    "weights that are never given": ("GPU102", BRANCHING.format(test="weights is not None", given=""), "note"),
    "a switch that is always on": ("GPU102", BRANCHING.format(test="not reverse", given="reverse=True"), "note"),
    "in each step": ("GPU102", PIPELINE.format(before="", inside="self.mask(latents)"), "error"),
    "before the steps": ("GPU102", PIPELINE.format(before="self.mask(latents.cuda())", inside=""), "note"),
    "a replaceable form": (
        "GPU301",
        CHECKING.format(then="x = x / 9").replace("class", "@use_implementation\nclass"),
        "note",
    ),
    "attention": ("GPU106", ATTENDING.format(doc="A decoder."), "warning"),
    "attention in a lesson": ("GPU106", ATTENDING.format(doc="A decoder from scratch."), "note"),
    "noise for each batch": ("GPU202", NOISE.format(things="loader"), "warning"),
    "noise for each job": ("GPU202", NOISE.format(things="jobs"), "note"),
    "the best hundred": ("GPU102", RANKING.format(k=100), "error"),
    "the best three": ("GPU102", RANKING.format(k=3), "note"),
    "a step of each network": ("GPU301", ENSEMBLE, "note"),
    "wide layers": ("GPU501", TRAINING.format(layers="torch.nn.Linear(4096, 4096)"), "warning"),
    "convolutions": ("GPU501", TRAINING.format(layers="torch.nn.Conv2d(cfg.a, cfg.b, 3)"), "warning"),
    "layers of unknown width": ("GPU501", TRAINING.format(layers="torch.nn.Linear(cfg.a, cfg.b)"), "note"),
    "gathering": ("GPU102", READING.format(name="gather", use="found.append"), "error"),
    "printing": ("GPU102", READING.format(name="gather", use="print"), "note"),
    "showing": ("GPU102", READING.format(name="show_scores", use="found.append"), "note"),
    "batches": ("GPU401", TIDYING.format(things="loader"), "warning"),
    "unknown jobs": ("GPU401", TIDYING.format(things="jobs"), "note"),
    "a number for each head": ("GPU301", FETCHING.format(fetched="head(out).sum().item()"), "warning"),
    "an array for each head": ("GPU301", FETCHING.format(fetched="head(out).detach().cpu()"), "note"),
    "a number from a helper": ("GPU301", FETCHING.format(fetched="fetch(head(out) * 2)"), "note"),
    "a choice in each layer": ("GPU301", CHECKING.format(then="x = x / 9"), "warning"),
    "a check in each layer": ("GPU301", CHECKING.format(then="raise ValueError"), "note"),
    "columns": ("GPU103", COLUMNS.format(name="overlaps"), "error"),
    "the classes of a loss": ("GPU103", COLUMNS.format(name="dice_loss"), "note"),
    "each word": ("GPU102", NAMING.format(names="vocabulary"), "error"),
    "each class": ("GPU102", NAMING.format(names="class_names"), "note"),
    "rows that are collected": ("GPU204", ROWS.format(use="found.append"), "error"),
    "rows that are worked on": ("GPU204", ROWS.format(use="score"), "note"),
    "a constant for one pass": ("GPU203", SERVING.format(work="return model(x)"), "warning"),
    "a constant for a long run": ("GPU203", SERVING.format(work="for step in range(500): x = model(x)"), "note"),
    "message passing": ("GPU501", "import torch_geometric\n" + TRAINING.format(layers="convolution"), "note"),
}


@pytest.mark.parametrize(("code", "text", "level"), CASES.values(), ids=CASES)
def test_the_level_follows_the_evidence(findings, write, code, text, level):
    write("a.py", text)
    assert [finding["level"] for finding in findings("--select", code)] == [level]


def test_a_network_that_the_project_leaves_unused_gets_a_note(findings, write):
    network = (
        "class {}(torch.nn.Module):\n    def forward(self, x: torch.Tensor):\n        return [v.item() for v in x]\n"
    )
    write("layers.py", "import torch\n" + network.format("Used") + network.format("Spare"))
    write("train.py", "from layers import Used\nUsed().cuda()\n")
    assert [finding["level"] for finding in findings("--select", "GPU102")] == ["error", "note"]


def test_a_method_that_is_left_over_from_a_copy_gets_a_note(findings, write):
    write("image.py", BLENDING.format(result="x"))
    write("video.py", BLENDING.format(result="self.blend(x)"))
    write("train.py", "import image, video\nimage.Image().cuda(), video.Image().cuda()\n")
    levels = {finding["path"]: finding["level"] for finding in findings("--select", "GPU102")}
    assert levels == {"image.py": "note", "video.py": "error"}

"""Slow Python whose fix takes several statements: the reads of a step, the uses of a mask, stores through indices.

Some have only a fix that assumes something, and are here to show that `--fix` never takes that for granted.
"""

from .python_cores import BACKWARD, BATCHES, ELEMENTS, ROWS, STEPS, TRAIN, ZEROS, Core

RARELY = "if i % «3|4» == «0|1»:"
EDGES = "edges = torch.randint(len(a) + (len(a) == 0), (2, «12|12|0» * (len(a) > 0)), device=a.device)"

READS = [
    Core(
        "GPU301",
        "out = 0.0\nright = 0\nseen = []",
        BATCHES,
        f"{TRAIN}\nout += loss.item()\nright += (y.argmax(1) == 1).sum().item()\nseen.append(y.mean().item())",
        "out = out, right, seen",
        value="loss",
    ),
    Core(
        "GPU301",
        "out = «[]|[]|[0.5]»",
        BATCHES,
        f"{TRAIN}\nout.append(loss.item())\n{RARELY}\n"
        "    harness.record(«out[-1]|out[0]|sum(out[-2:])|max(out)|len(out)|out|out[:1]|f'{out[-1]:.3f}'|out.pop()»)",
        value="loss",
    ),
    Core(
        "GPU301",
        'out = {"loss": [], "mean": []}«||\nother = out["mean"]»',
        BATCHES,
        f'{TRAIN}\nout["loss"].append(loss.item())\nout["mean"].append(y«.mean()|[:1, 0]|.argmax()».item())\n{RARELY}\n'
        "    harness.record(«[f'{k} {v[-1]:.3f}' for k, v in out.items()]"
        '|[v[-1] for v in out.values()]|out["loss"][-1]|out»)',
        value="loss",
    ),
    Core(
        "GPU301",
        "out = «0.0|0»\nseen = []",
        BATCHES,
        f"{TRAIN}\nnumber = «loss|loss|y.argmax()».item()\n"
        "«out += number|seen.append(number)|loss.detach().mul_(2)|pass»\n"
        f"{RARELY}\n    harness.record(number)",
        "out = out, seen",
        value="loss",
    ),
    Core(
        "GPU301",
        "out = []",
        BATCHES,
        f"{TRAIN}\nfirst = loss.item()\nsecond = «y.mean()|y.argmax()|y[:1, :1].mean(1)».item()\n"
        "third = «y.std()|(y * first).mean()|table.mean()».item()\nout.append((first, second, third))",
        value="loss",
    ),
]
MASKS = [
    Core(
        "GPU301",
        "out = torch.zeros_like(a)",
        STEPS,
        "picked = «a[:, 0] > i|a.argmax(1) == i|a > 0|a.sum() > i»\nif picked.any():\n"
        "    rows_of_a = a[picked]«|||\n    picked.fill_(True)»\n    out[picked] «+=|=» a[picked] * rows_of_a",
        use=BACKWARD,
    ),
    Core(
        "GPU301",
        "out = []\nlabels = a.argmax(1)",
        STEPS,
        "hits = (labels == i).sum().item()\nout.append(«hits|hits / len(a)|1 / hits»)",
    ),
]
STORES = [
    Core(
        "GPU102",
        f"{ZEROS}\nplaces = torch.«randperm(len(x)|randint(2, (len(x),)», device=x.device)",
        ELEMENTS,
        "out[«places[i]|(steps + i) % len(x)»] «=|=|*=» x[i]",
        use=BACKWARD,
    ),
    Core(
        "GPU102",
        f"{ZEROS}\nplace = «0|steps»\nfilled = 0",
        ELEMENTS,
        "out[«place|i»] = x[i]\nplace = (place + 1) % «3|len(out)»\nfilled = min(filled + 1, 4)",
        "out = out, place, filled",
    ),
    Core(
        "GPU102",
        ZEROS,
        ELEMENTS,
        "«if x[i] > 0:\n    out[i] /= scale\nelse:\n    out[i] *= scale|out[i] = x[i] if x[i] > 5 else 0»",
        use=BACKWARD,
    ),
    Core(
        "GPU102",
        f"out = torch.zeros_like(a)\ndegree = torch.zeros(len(a), device=a.device)\n{EDGES}",
        "for i, (tail, tip) in enumerate(edges.t()«|.tolist()»):",
        "out[tip] += «a|a|out»[tail]\ndegree[tip] += 1",
        "out = out, degree",
    ),
    Core(
        "GPU102",
        "out = torch.zeros_like(a)\nlabels = «a.argmax(1)|(a > 0).sum(1)»",
        "for i in labels.unique():",
        "«out[:, i - 1] += 1|out[0, i - 1] = a[0, i - 1] * 2|out[0] += a[labels == i].sum(0)»",
        use=BACKWARD,
    ),
    Core(
        "GPU103",
        "parts = []\nlengths = (a > 0).«sum(1)|cumsum(1)»",
        ROWS,
        "parts.append(a[i, lengths[i] - 1])",
        "out = torch.stack(parts)",
        use=BACKWARD,
    ),
    Core(
        "GPU102",
        "out = []\nallowed = set(range(len(a)))",
        "for i in range(len(a) + «0|2»):",
        "if i in allowed:\n    out.append(a[i, 0].item())",
    ),
]
CORES = READS + MASKS + STORES

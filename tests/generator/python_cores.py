"""Slow Python for each safe fix. `python_inputs.py` makes the names that a core uses and does not set."""

from dataclasses import dataclass

from .case import Shape

BATCHES = "for i, (batch, target) in enumerate(loader):"
STEPS = "for i in range(«steps|steps|20»):"
ELEMENTS = "for i in range(«len(x)|x.shape[0]|x.size(0)»):"
ROWS = "for i in range(«len(a)|a.shape[0]»):"
FORWARD = "y = model(batch.to(device))"
LOSS = f"{FORWARD}\nloss = «y.pow(2).mean()|F.cross_entropy(y, target.to(device))»"
TRAIN = f"{LOSS}\nloss.backward()"
FIELD = "field = torch.ones(4, device=device)"
RELAX = "field = 0.5 * (field + field.roll(1, 0)) + i"


@dataclass
class Core(Shape):
    value: str = ""
    """A tensor of the body that a callback may be given."""
    use: str = ""
    """What the caller does next with `out`, which every core sets."""
    scripts: bool = False
    """Whether TorchScript accepts it."""


BACKWARD = "«||out.mul_(2)\n»if out.requires_grad:\n    out.sum().backward()"
ZEROS = "out = «torch.zeros(len(x), device=x.device)|torch.zeros_like(x)|torch.ones(len(x), device=x.device)»"

LOOPS = [
    Core(
        "GPU101",
        "out = torch.«zeros|zeros|ones»(a.shape[0], b.shape[1], device=a.device«|, dtype=a.dtype»)",
        ROWS,
        "for j in range(b.shape[1]):\n    «for k in range(a.shape[1]):\n        out[i, j] += a[i, k] * b[k, j]"
        "|out[i, j] = torch.dot(a[i], b[:, j])|out[i, j] = (a[i] * b[:, j]).sum()»",
        use=BACKWARD,
        scripts=True,
    ),
    Core(
        "GPU102",
        ZEROS,
        ELEMENTS,
        "«out[i] = x[i] * 2 + 1|out[i] = x[i] if x[i] > 0 else 0.1 * x[i]|out[i] += torch.tanh(x[i])"
        "|if x[i] != 0:\n    out[i] = 1 / x[i]|out[i] = x[i] / scale|out[i] = x[i] * x[len(x) - 1 - i]»",
        use=BACKWARD,
        scripts=True,
    ),
    Core(
        "GPU102",
        ZEROS,
        ELEMENTS,
        "out[i] = «math.log(x[i].item())|math.sqrt(x[i])|1 / x[i].item()|x[i].item() ** 2|max(x[i], 0)"
        "|(x[i].item() - x[0].item()) / 10|x[i].item() // 2|int(x[i]) % 3»",
        use=BACKWARD,
    ),
    Core(
        "GPU102", "out = «0|0.0»", ELEMENTS, "«out += x[i].item()|out = out + x[i] * x[i]|if x[i] > 0:\n    out += 1»"
    ),
    Core(
        "GPU102",
        "out: list[int] = []\nlast = -1",
        ELEMENTS,
        "k = int(x[i].item())\nif k != last:\n    out.append(k)\nlast = k",
        scripts=True,
    ),
    Core(
        "GPU102", "", "", "out = «sum(x)|sum(v.item() for v in x)|[v.item() for v in x]|any(v > 1 for v in x)|max(x)»"
    ),
    Core(
        "GPU103",
        "parts = []",
        ROWS,
        "parts.append(«torch.sigmoid(a[i])|a[i] / a[i].norm()|a[i].softmax(0)|a[i] - a[i].mean()|a[i]|a[i] @ b"
        "|a[i] / scale|activation(a[i])|a[i].flip(0)»)",
        "out = torch.stack(parts)",
        use=BACKWARD,
    ),
    Core(
        "GPU103",
        "out = torch.zeros_like(a)",
        ROWS,
        "out[i] = «torch.relu(a[i])|a[i].cumsum(0)|a[i] * a[i].sum()|torch.roll(a[i], 1)|torch.sort(a[i])[0]»",
        use=BACKWARD,
        scripts=True,
    ),
    Core("GPU103", "", "", "out = torch.«cat|stack»([«model|activation|torch.tanh»(row.unsqueeze(0)) for row in a])"),
    Core(
        "GPU104",
        "out = torch.«empty(0|empty(0|zeros(0, 4|ones(1, 4», device=device)",
        BATCHES,
        f"«{FORWARD}|{FORWARD}.detach()|y = batch.to(device)|y = batch.to(device) * 2»\n"
        "out = torch.cat(«[out, y]|(out, y), dim=0|[y, out]|[out, y[:1]]»)«||\nhead(y)|\ny.detach().zero_()»",
        value="y",
        use=BACKWARD,
    ),
]

TRANSFERS = [
    Core(
        "GPU201",
        "out = []",
        BATCHES,
        "«batch = batch.to(device)|batch = batch.cuda()|batch, target = batch.to(device), target.to(device)"
        "|with torch.cuda.stream(side):\n    batch = batch.to(device)»\n"
        "loss = model(batch«||.float()»).pow(2).mean()\nloss.backward()\nout.append(loss.detach())",
        value="batch",
    ),
    Core(
        "GPU202",
        "out = []",
        STEPS,
        "y = «torch.zeros(4)|torch.ones(2, 4)|torch.arange(4)|torch.full((4,), 2.7)|torch.eye(4)|torch.randn(4)"
        "|torch.linspace(0, 1, 4)|(torch.arange(4) * 0.3)|(torch.ones(4) * table)|torch.zeros_like(table)"
        "|torch.ones(4, requires_grad=True)|torch.arange(0, 2, 0.5)|torch.tensor([i, 2.5])»"
        "«.to(device)|.to(device)|.cuda()|.to(device, torch.int64)|.to(device).double()|.to(a)»\n"
        "out.append(«y + i|y|(y * 2, y.is_leaf)»)",
        value="y",
    ),
    Core(
        "GPU203",
        "out = []",
        BATCHES,
        "«||||advance()\n|torch.cuda.set_device(i % 2)\n»y = «table.to(device)|table.cuda()"
        "|torch.tensor([1.0, 2.0, 0.5, 3.0], device=device)|torch.tensor([1.0, 2, 3, settings.gain], device=device)"
        "|torch.tensor(weights).to(device)|torch.from_numpy(array).to(device)»\n"
        "«||||y += 1\n|head(y)\n»out.append(«batch.to(device) * y|batch.to(device) * y|(batch.cuda() + y).sum()|y»)",
        value="y",
    ),
    Core(
        "GPU204",
        "out = torch.zeros(len(rows), 4, device=device)",
        "for i in range(len(rows)«|| - 1»):",
        "out[i] = «rows[i].to(device)|rows[i].cuda()|rows[i].to(device) * 2|torch.tensor(rows[i], device=device)»"
        "«|||\nrows[-1] += 1»",
    ),
    Core(
        "GPU204", "", "", "out = torch.stack([«rows[i].to(device) for i in range(len(rows))|r.cuda() for r in rows»])"
    ),
    Core("GPU204", "out = []", ROWS, "out.append(a[i]«.cpu()|.detach().cpu()|.tolist()|.detach().cpu().numpy()»)"),
    Core(
        "GPU207",
        "parts = []",
        STEPS,
        "parts.append(«np.linspace(0, i, 4)|np.arange(4) + i|np.ones(4, dtype=np.float32)|array * i|array"
        "|np.arange(4) if i % 2 else np.ones(4, dtype=np.float32)»)",
        "out = torch.«tensor(parts|as_tensor(parts|tensor(parts, dtype=torch.float32|tensor(parts, dtype=torch.float64»"
        "«|, device=device»)",
    ),
    Core(
        "GPU208",
        f"out = []\n{FIELD}",
        STEPS,
        f'{RELAX}\ny = field.to("cpu", non_blocking=True)\nout.append(«y.sum().item()|y.tolist()|float(y[0])»)',
    ),
]

SYNCHRONIZE = "«torch.cuda.synchronize()|torch.cuda.synchronize()|torch.cuda.synchronize(device)»"
WAITS = [
    Core(
        "GPU301",
        "out = «0.0|0.0|0|16777216.0»",
        BATCHES,
        f"{TRAIN}\nout += «loss.item()|float(loss)|loss.item() * len(batch)|(y.argmax(1) == 1).sum().item()"
        "|float(sum(y[:, k].mean() for k in range(i % 2)))|loss.item() / (2 - i)|loss.half().item()»",
        value="loss",
    ),
    Core(
        "GPU301",
        "out = []",
        BATCHES,
        f"{TRAIN}\nout.append(«loss.item()|float(loss)|y.argmax().item()|y[0, 0].item()»)«||\nhead(y.detach())»",
        value="loss",
    ),
    Core("GPU301", 'out = {"loss": 0.0}', BATCHES, f'{TRAIN}\nout["loss"] += loss.item()', value="loss"),
    Core(
        "GPU301",
        "out = 0.0",
        BATCHES,
        'where = f"cuda:{i % 2}"\nloss = model.to(where)(batch.to(where)).mean()\nloss.backward()\n'
        "model.zero_grad()\nout += loss.item()",
    ),
    Core(
        "GPU301",
        "out = 0.0\nstaging = torch.zeros(3, 4, pin_memory=True)",
        STEPS,
        "staging.fill_(i)\nloss = model(staging.to(device, non_blocking=True)).mean()\nloss.backward()\n"
        "out += loss.item()",
    ),
    Core("GPU302", FIELD, STEPS, f"{RELAX}\n{SYNCHRONIZE}", "out = field", value="field"),
    Core("GPU302", "out = []", BATCHES, f"{TRAIN}\nout.append(loss.detach())\n{SYNCHRONIZE}", value="loss"),
    Core(
        "GPU302",
        f"{FIELD}\nstaging = torch.zeros(4«, pin_memory=True)|).pin_memory()»",
        STEPS,
        "staging«.fill_(i)|[0] = i|.copy_(table)»\n"
        f"field = field + staging.to(device, non_blocking=True)\n{SYNCHRONIZE}",
        "out = field",
    ),
    Core(
        "GPU302",
        FIELD,
        STEPS,
        f"{RELAX}\n{SYNCHRONIZE}\n«harness.read_on_own_stream(field.data_ptr())|stamps.append(time.perf_counter())»",
        "out = field",
    ),
    Core(
        "GPU303",
        "",
        "",
        "start = time.perf_counter()\nout = «a @ b|model(a).detach()»\nstamps.append(time.perf_counter() - start)",
    ),
]

MEMORY = [
    Core(
        "GPU401",
        "out = []",
        BATCHES,
        f"{TRAIN}\nout.append(loss.detach())\n«torch.cuda.empty_cache()|del y; torch.cuda.empty_cache()"
        "|if torch.cuda.is_available():\n    torch.cuda.empty_cache()«|\n    print(i)|\nelse:\n    print(i)»"
        "|try:\n    torch.cuda.empty_cache()\nfinally:\n    print(i)|gc.collect(0)\ntorch.cuda.empty_cache()»",
        value="loss",
    ),
    Core(
        "GPU402",
        "out = []\nsize = 64",
        STEPS,
        "«|||size += 16\n»sent = np.full(size // 8, i + 0.5)\nmemory = driver.mem_alloc(«size|size|sent.nbytes»)\n"
        "driver.memcpy_htod(memory, sent)\nback = np.empty_like(sent)\ndriver.memcpy_dtoh(back, memory)\n"
        "out.append(back)«\nmemory.free()|\nmemory.free()||\nstamps.append(memory)»",
        "out = out, len(set(stamps))",
    ),
    Core(
        "GPU403",
        "out = np.zeros(4)\nmemory = driver.mem_alloc(32)",
        STEPS,
        "stream = driver.Stream()\ndriver.memcpy_htod_async(memory, out + i, stream)\nstream.synchronize()\n"
        "driver.memcpy_dtoh(out, memory)«||\nstamps.append(stream)»",
        "out = out, len(set(stamps))",
    ),
    Core(
        "GPU404",
        "kept = 0",
        BATCHES,
        f"«{TRAIN}|{LOSS}»\nkept «+=|= kept +» loss",
        "out = «float(kept)|float(kept)|kept|f'{kept:.5f}'»«|||\nkept.backward()»",
        value="loss",
    ),
    Core(
        "GPU404",
        "kept = []",
        BATCHES,
        f"«{TRAIN}|{LOSS}»\nkept.append(loss)",
        "out = «[v.item() for v in kept]|torch.stack(kept).mean().item()|kept|[v.requires_grad for v in kept]»",
        value="loss",
    ),
    Core(
        "GPU405",
        "«model.eval()\n|model.eval()\n|»out = []",
        BATCHES,
        f"{FORWARD}\nout.append(«y.argmax(1)|y.sum().item()|y.detach().cpu()|y.tolist()|y»)",
        value="y",
        use="«|loss = model(a).sum()\nloss.backward()»",
    ),
    Core("GPU405", "model.eval()", "", "out = model(a)«.argmax(1)|.tolist()|.detach()|»"),
]

AUTOCAST_STATE = 'out.append(torch.is_autocast_enabled("cuda") and torch.get_autocast_dtype("cuda"))'
SETTINGS = [
    Core(
        "GPU502",
        "out = []",
        "",
        f"with torch.cuda.amp.autocast(«||False|enabled=steps > 3|True, torch.bfloat16|dtype=torch.bfloat16»):\n"
        f"    {AUTOCAST_STATE}",
    ),
    Core(
        "GPU502",
        "",
        "",
        "out = torch.cuda.amp.GradScaler(«|1024.0|256.0, 4.0|enabled=False|growth_interval=5»).state_dict()",
    ),
    Core(
        "GPU504",
        "out = []\nbatches = DataLoader(«dataset|TensorDataset(torch.randn(6, 4), torch.ones(6).long())», "
        "batch_size=«3|8192»«||, shuffle=True|, collate_fn=collate_on_device»)",
        "for i, (batch, target) in enumerate(batches):",
        f"{TRAIN}\nout.append(loss.detach())",
    ),
]

ARRAYS = "source = cuda.to_device(np.arange(64.0))\nsums = cuda.to_device(np.ones(32))"
KERNELS = [
    Core(
        "GPU606",
        "@cuda.jit\ndef kernel(source, sums):\n    tile = cuda.shared.array((32, 32), np.float32)\n"
        "    t = cuda.threadIdx.x\n    tile[t, 1] = source[t]\n"
        "    sums[t] = tile[t, 1]«|| + tile.shape[1]| + tile[t, -31]| + len(tile[t])»",
        "",
        f"{ARRAYS}\nkernel[1, 32](source, sums)\nout = sums.copy_to_host()",
    ),
]

CORES = LOOPS + TRANSFERS + WAITS + MEMORY + SETTINGS + KERNELS

# Each pass needs 2 MiB, and all at once would need more than a fix may take. They are slow, so they are drawn seldom.
PASSES = "for i in range(len(queries)):"
LARGE = [
    Core(
        "large",
        "out = torch.zeros(len(queries), device=queries.device)",
        PASSES,
        "out[i] = «(bank - queries[i]).abs().sum()|((bank - queries[i]) ** 2).sum(dim=1).min()"
        "|(bank > queries[i, 0]).float().mean()|torch.norm(queries[i] - bank, dim=1).argmin()»",
    ),
    Core(
        "large", "out = torch.empty(0, device=device)", PASSES, "y = bank * queries[i]\nout = torch.cat([out, y[:1]])"
    ),
    Core("large", "out = []", PASSES, "y = bank * queries[i]\nout.append(y[0, 0].item())"),
]

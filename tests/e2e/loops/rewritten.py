"""Loops that `--fix` must replace. Each `check_<name>` calls `<name>`, and must give the same results afterwards."""

import math

import torch
import torch.nn.functional as F

device = "cuda" if torch.cuda.is_available() else "cpu"
NAN = float("nan")


def with_gradient(function, *inputs):
    inputs = [value.clone().requires_grad_() for value in inputs]
    result = function(*inputs)
    return result, torch.autograd.grad(result.square().sum(), inputs, allow_unused=True)


def matvec(matrix, vector):
    out = torch.zeros(matrix.shape[0], device=device)
    for r in range(matrix.shape[0]):
        for c in range(matrix.shape[1]):
            out[r] += matrix[r, c] * vector[c]
    return out


def check_matvec():
    m, v = torch.randn(9, 9, device=device), torch.randn(9, device=device)
    return matvec(m, v), matvec(m.double(), v.double()), matvec(m[:0], v), matvec(m.long(), v)


def local_sum_product(a, b):
    n, inner = a.shape
    m = b.shape[1]
    c = torch.empty(n, m, dtype=a.dtype, device=a.device)
    for j in range(m):
        for i in range(n):
            s = 0
            for k in range(inner):
                s += a[i, k] * b[k, j]
            c[i, j] = s
    return c


def check_local_sum_product():
    a = torch.randn(9, 9, device=device)
    return local_sum_product(a, a.T), local_sum_product(a.double(), a.double()), local_sum_product(a[:, :0], a[:0])


def integer_product(a, b):
    c = torch.zeros(a.shape[0], b.shape[1], dtype=a.dtype, device=device)
    for i in range(a.shape[0]):
        for j in range(b.shape[1]):
            for k in range(a.shape[1]):
                c[i, j] += a[i, k] * b[k, j]
    return c


def check_integer_product():
    a = torch.randint(10**8, 10**9, (9, 9), device=device)
    return integer_product(a, a), integer_product(a.to(torch.int8), a.to(torch.int8))


def dot_product(u: torch.Tensor, v: torch.Tensor):
    total = 0.0
    for i in range(len(u)):
        total += u[i] * v[i]
    return total


def check_dot_product():
    u = torch.randn(12, device=device)
    return dot_product(u, u.flip(0)), dot_product(u[:0], u[:0]), dot_product(u.long(), u.long()), dot_product(u[:1], u)


def generator_product(a, b):
    out = torch.zeros(a.size(0), b.size(1), device=device)
    for i in range(a.size(0)):
        for j in range(b.size(1)):
            out[i, j] = sum(a[i, k] * b[k, j] for k in range(a.size(1)))
    return out


def check_generator_product():
    a = torch.randn(9, 9, device=device)
    return generator_product(a, a), generator_product(a[:, :0], a[:0]), generator_product(a.double(), a.double())


def row_dots(a, b):
    out = torch.zeros(len(a), len(b), device=device)
    for i in range(len(a)):
        for j in range(len(b)):
            out[i, j] = torch.dot(a[i], b[j])
    return out


def check_row_dots():
    a = torch.randn(9, 9, device=device)
    return row_dots(a, a.T), row_dots(a[:0], a), row_dots(a.double(), a.double()), with_gradient(row_dots, a, a)


def add_product(c, a, b, alpha):
    result = c.clone()
    for i in range(a.shape[0]):
        for j in range(b.shape[1]):
            for k in range(a.shape[1]):
                result[i, j] += alpha * a[i, k] * b[k, j]
    return result


def check_add_product():
    a = torch.randn(9, 9, device=device)
    return add_product(a, a, a.T, 0.5), add_product(a.double(), a.double(), a.double(), 2), a


def product_into(out, a, b):
    for i in range(a.shape[0]):
        for k in range(a.shape[1]):
            out[i] += a[i, k] * b[k]


def check_product_into():
    out, a, b = torch.ones(9, 9, device=device), torch.randn(9, 9, device=device), torch.randn(9, 9, device=device)
    product_into(out, a, b)
    return out


def with_bias(x, weight, bias):
    out = torch.empty(x.shape[0], weight.shape[0], device=device)
    for n in range(x.shape[0]):
        for o in range(weight.shape[0]):
            out[n, o] = bias[o]
            for i in range(weight.shape[1]):
                out[n, o] += x[n, i] * weight[o, i]
    return out


def check_with_bias():
    x = torch.randn(9, 9, device=device)
    return with_bias(x, x.T, x[0]), with_bias(x[:, :0], x[:, :0], x[0])


def batch_of_products(a, b):
    out = torch.empty(a.shape[0], a.shape[1], b.shape[2], device=device)
    for n in range(a.shape[0]):
        out[n] = a[n] @ b[n]
    return out


def check_batch_of_products():
    a = torch.randn(9, 9, 9, device=device)
    return batch_of_products(a, a), batch_of_products(a[:0], a[:0])


def project_rows(weight, rows):
    return torch.stack([weight @ row for row in rows])


def check_project_rows():
    a = torch.randn(9, 9, device=device)
    return project_rows(a, a.T), project_rows(a.double(), a[:1].double())


def bilinear(x, m, y):
    total = torch.zeros((), device=device)
    for i in range(len(x)):
        for j in range(len(y)):
            total += x[i] * m[i, j] * y[j]
    return total


def check_bilinear():
    m = torch.randn(9, 9, device=device)
    return bilinear(m[0], m, m[1]), bilinear(m[0, :0], m[:0], m[1])


def outer_product(u, v):
    out = torch.zeros(len(u), len(v), device=device)
    for i, a in enumerate(u):
        for j, b in enumerate(v):
            out[i, j] = a * b
    return out


def check_outer_product():
    u = torch.randn(9, device=device)
    return outer_product(u, u.flip(0)), outer_product(u[:0], u)


def transposed(x):
    rows, columns = x.shape
    out = torch.empty(columns, rows, dtype=x.dtype, device=x.device)
    for i in range(rows):
        for j in range(columns):
            out[j, i] = x[i, j]
    return out


def check_transposed():
    x = torch.randn(9, 9, device=device)
    return transposed(x), transposed(x[:3]), transposed(x[:0])


def scale_in_place(values, factor):
    for i in range(len(values)):
        values[i] = values[i] * factor + 1


def check_scale_in_place():
    x, steps = torch.randn(12, device=device), torch.arange(12, device=device)
    scale_in_place(x[2:], 0.5)
    scale_in_place(steps, 0.5)
    return x, steps


def clip_in_place(values, limit):
    for i in range(values.shape[0]):
        if values[i] > limit:
            values[i] = limit
        elif values[i] < -limit:
            values[i] = -limit


def check_clip_in_place():
    x = torch.tensor([NAN, 3, -3, 0.5, 1, -1, 0, 2, 9], device=device)
    clip_in_place(x, 1.0)
    return x


def weigh_rows(x, w):
    out = torch.zeros_like(x)
    for i in range(x.shape[0]):
        out[i] = x[i] * w[i]
    return out


def check_weigh_rows():
    x = torch.randn(9, 9, device=device)
    return weigh_rows(x, x[0]), weigh_rows(x[1], x[0]), weigh_rows(x, x)


def safe_ratio(a: torch.Tensor, b: torch.Tensor):
    out = torch.zeros_like(a)
    for i in range(len(a)):
        if b[i] != 0:
            out[i] = a[i] / b[i]
    return out


def check_safe_ratio():
    a = torch.randn(10, device=device, requires_grad=True)
    b = torch.randint(0, 3, (10,), device=device).float().requires_grad_()
    ratio = safe_ratio(a, b)
    return ratio, torch.autograd.grad(ratio.sum(), [a, b])


def differences(x):
    out = torch.empty(len(x) - 1, device=device)
    for i in range(1, len(x)):
        out[i - 1] = x[i] - x[i - 1]
    return out


def check_differences():
    x = torch.randn(12, device=device)
    return differences(x), differences(x[:1]), differences(x[:2])


def stencil(u):
    rows, columns = u.shape
    out = u.clone()
    for i in range(1, rows - 1):
        for j in range(1, columns - 1):
            out[i, j] = 0.25 * (u[i - 1, j] + u[i + 1, j] + u[i, j - 1] + u[i, j + 1])
    return out


def check_stencil():
    u = torch.randn(9, 10, device=device)
    return stencil(u), stencil(u[:2]), stencil(u[:1, :1]), stencil(u[:0])


def reverse(x):
    n = x.shape[0]
    out = torch.empty_like(x)
    for i in range(n):
        out[i] = x[n - 1 - i]
    return out


def check_reverse():
    x = torch.randn(9, 9, device=device)
    return reverse(x), reverse(x[0]), reverse(x[:0])


def prefix_in_place(x):
    out = x.clone()
    for i in range(1, len(out)):
        out[i] += out[i - 1]
    return out


def check_prefix_in_place():
    x = torch.randn(9, 9, device=device)
    return prefix_in_place(x), prefix_in_place(x[0].int()), prefix_in_place(x[:0])


def offsets(lengths):
    starts = torch.zeros(len(lengths), dtype=torch.long, device=device)
    position = 0
    for i in range(len(lengths)):
        starts[i] = position
        position += lengths[i].item()
    return starts, position


def check_offsets():
    lengths = torch.randint(1, 9, (10,), device=device)
    return offsets(lengths), offsets(lengths[:0]), offsets(lengths.to(torch.uint8) * 30)


def running_mean(x):
    out = torch.zeros_like(x)
    for i in range(len(x)):
        out[i] = x[: i + 1].mean()
    return out


def check_running_mean():
    x = torch.randn(12, device=device)
    return running_mean(x), running_mean(x[:0])


def moving_average(x, window):
    out = torch.zeros(len(x) - window + 1, device=device)
    for i in range(len(x) - window + 1):
        out[i] = x[i : i + window].mean()
    return out


def check_moving_average():
    x = torch.randn(14, device=device)
    return moving_average(x, 3), moving_average(x, 14), moving_average(x, 15)


def convolve(x, kernel):
    n = len(x) - len(kernel) + 1
    out = torch.zeros(n, device=device)
    for i in range(n):
        for k in range(len(kernel)):
            out[i] += x[i + k] * kernel[k]
    return out


def check_convolve():
    x = torch.randn(14, device=device)
    return convolve(x, x[:3]), convolve(x, x), convolve(x[:2], x[:3])


def lookup(table, ids):
    out = torch.zeros(len(ids), table.shape[1], device=device)
    for i in range(len(ids)):
        out[i] = table[ids[i]]
    return out


def check_lookup():
    ids = torch.randint(-9, 9, (9,), device=device)
    return lookup(torch.randn(9, 9, device=device), ids), lookup(torch.randn(9, 2, device=device), ids[:0])


def picked_loss(log_probs: torch.Tensor, labels):
    loss = 0
    for i in range(log_probs.shape[0]):
        loss -= log_probs[i, labels[i]]
    return loss / len(labels)


def check_picked_loss():
    labels = torch.randn(9, 9, device=device).argmax(dim=1)
    scores = torch.randn(9, 9, device=device, requires_grad=True)
    loss = picked_loss(scores, labels)
    return loss, torch.autograd.grad(loss, scores)


def one_hot(labels, classes):
    out = torch.zeros(len(labels), classes, device=device)
    for i, label in enumerate(labels):
        out[i, label] = 1.0
    return out


def check_one_hot():
    labels = torch.randn(9, 9, device=device).argmax(dim=1)
    return one_hot(labels, 9), one_hot(labels[:0], 3)


def histogram(values, bins):
    counts = torch.zeros(bins, dtype=torch.long, device=device)
    for value in values:
        counts[min(int(value * bins), bins - 1)] += 1
    return counts


def check_histogram():
    x = torch.rand(30, device=device)
    return histogram(x, 4), histogram(x.round(), 3), histogram(x[:0], 2)


def matches(predicted, labels):
    correct = 0
    for p, t in zip(predicted, labels):
        if p.item() == t.item():
            correct += 1
    return correct


def check_matches():
    labels = torch.randint(0, 2, (12,), device=device)
    return matches(labels, labels.flip(0)), matches(labels[:, None], labels[:10]), matches(labels[:0], labels)


def sum_of_items(values: torch.Tensor):
    total = 0
    for value in values:
        total += value.item()
    return total


def check_sum_of_items():
    x = torch.randn(12, device=device)
    return sum_of_items(x), sum_of_items(x.long()), sum_of_items(x > 0), sum_of_items(x[:0])


def positives(values: torch.Tensor):
    return [value.item() for value in values if value > 0]


def check_positives():
    x = torch.randn(12, device=device)
    return positives(x), positives(x.long()), positives(x[:0])


def printed(scores: torch.Tensor, names):
    for i in range(len(scores)):
        if scores[i].item() > 2:
            break
        print(f"{names[i]}: {scores[i].item():.2f} {scores[i]:.1f}")


def check_printed():
    return printed(torch.arange(12, device=device) / 4, "abcdefghijkl")


def longest_run(flags: torch.Tensor):
    best = run = 0
    for flag in flags:
        run = run + 1 if flag.item() else 0
        best = max(best, run)
    return best


def check_longest_run():
    flags = torch.rand(20, device=device) > 0.3
    return longest_run(flags), longest_run(flags[:0])


def position_of_largest(x: torch.Tensor):
    best, where = -math.inf, -1
    for i in range(len(x)):
        value = x[i].item()
        if value > best:
            best, where = value, i
    return best, where


def check_position_of_largest():
    return position_of_largest(torch.tensor([NAN, 1, 3, 3, 0, NAN, 2, 1, 0], device=device))


def row_maxima(x):
    rows, columns = x.shape
    out = torch.zeros(rows, device=device)
    for i in range(rows):
        best = x[i, 0]
        for j in range(1, columns):
            if x[i, j] > best:
                best = x[i, j]
        out[i] = best
    return out


def check_row_maxima():
    x = torch.randn(9, 9, device=device).round()
    x[1, 0] = x[2, 3] = NAN
    return row_maxima(x), row_maxima(x[:, :1]), with_gradient(row_maxima, x[3:])


def any_above(x: torch.Tensor, limit):
    return any(value > limit for value in x), all(x[i] < limit for i in range(len(x)))


def check_any_above():
    x = torch.randn(12, device=device)
    return any_above(x, 0), any_above(x, 9), any_above(x[:0], 0)


def builtins(x: torch.Tensor):
    return sum(x), any(x > 0), all(x > 0), float(max(x)) if len(x) else None


def check_builtins():
    x = torch.tensor([1, NAN, 3, 0, 5, 1, 2, 3, 4], device=device)
    return builtins(x), builtins(x[2:].to(torch.uint8) * 50), builtins(x[:0])


def encoding(length, width):
    table = torch.zeros(length, width, device=device)
    for position in range(length):
        for i in range(0, width, 2):
            angle = position / 10000 ** (i / width)
            table[position, i] = math.sin(angle)
            table[position, i + 1] = math.cos(angle)
    return table


def check_encoding():
    return encoding(12, 10), encoding(0, 4)


def causal_mask(n):
    mask = torch.zeros(n, n, device=device)
    for i in range(n):
        for j in range(n):
            if j > i:
                mask[i, j] = float("-inf")
    return mask


def check_causal_mask():
    return causal_mask(9), causal_mask(0)


def distances(points):
    n = points.shape[0]
    out = torch.zeros(n, n, device=device)
    for i in range(n):
        for j in range(i + 1, n):
            out[i, j] = out[j, i] = torch.sqrt(((points[i] - points[j]) ** 2).sum())
    return out


def check_distances():
    x = torch.randn(9, 9, device=device)
    return distances(x), distances(x[:1])


def masked_means(x, lengths):
    out = torch.zeros(x.shape[0], device=device)
    for b in range(x.shape[0]):
        for t in range(lengths[b]):
            out[b] += x[b, t]
        out[b] /= lengths[b]
    return out


def check_masked_means():
    return masked_means(torch.randn(9, 9, device=device), torch.randint(1, 9, (9,), device=device))


def normalize(x):
    return x / (x.norm() + 1e-6)


def normalize_rows(batch: torch.Tensor):
    rows = [normalize(row) for row in batch]
    return torch.stack(rows)


def check_normalize_rows():
    x = torch.randn(9, 9, 9, device=device)
    return normalize_rows(x), normalize_rows(x[0]), normalize_rows(x.permute(2, 0, 1)).is_contiguous()


def softmax_rows(scores):
    out = torch.empty_like(scores)
    for i in range(scores.size(0)):
        shifted = scores[i] - scores[i].max()
        out[i] = shifted.exp() / shifted.exp().sum()
    return out


def check_softmax_rows():
    x = torch.randn(9, 9, device=device)
    return softmax_rows(x), softmax_rows(x[:0])


def dense(x, weight, bias):
    return torch.relu(x @ weight + bias)


def dense_rows(batch, weight, bias):
    outputs = []
    for i in range(batch.shape[0]):
        outputs.append(dense(batch[i : i + 1], weight, bias))
    return torch.cat(outputs, dim=0)


def check_dense_rows():
    x = torch.randn(9, 9, device=device)
    return dense_rows(x, x.T, x[0]), dense_rows(x[:1], x, x[0])


def filter_images(images, kernel):
    return torch.stack([F.conv2d(image.unsqueeze(0), kernel, padding=1).squeeze(0) for image in images])


def check_filter_images():
    return filter_images(torch.randn(9, 2, 5, 5, device=device), torch.randn(3, 2, 3, 3, device=device))


def nearest(points, centres):
    labels = torch.zeros(len(points), dtype=torch.long, device=device)
    for i, point in enumerate(points):
        labels[i] = ((centres - point) ** 2).sum(dim=1).argmin()
    return labels


def check_nearest():
    x = torch.randn(9, 9, device=device)
    return nearest(x, torch.randn(9, 9, device=device)), nearest(x[:0], x)


def standardize_columns(x):
    out = torch.empty_like(x)
    for c in range(x.shape[1]):
        out[:, c] = (x[:, c] - x[:, c].mean()) / x[:, c].std()
    return out


def check_standardize_columns():
    return standardize_columns(torch.randn(9, 9, device=device))


def grey(image):
    _, height, width = image.shape
    out = torch.zeros(height, width, device=device)
    for y in range(height):
        for x in range(width):
            r, g, b = image[:, y, x]
            out[y, x] = 0.3 * r + 0.6 * g + 0.1 * b
    return out


def check_grey():
    return grey(torch.rand(3, 9, 3, device=device)), grey(torch.rand(3, 3, 3, device=device))


def counted_while(x: torch.Tensor):
    out = torch.zeros(len(x), device=device)
    i = 0
    while i < len(x):
        out[i] = x[i] ** 2
        i += 1
    return out


def check_counted_while():
    return counted_while(torch.randn(12, device=device))


def squares(x: torch.Tensor):
    return torch.tensor([value.item() ** 2 for value in x], device=device)


def check_squares():
    x = torch.randn(12, device=device)
    return squares(x), squares(x.long()), squares(x[:0])


def flat_sum(x: torch.Tensor):
    total = torch.tensor(0.0, device=device)
    for value in x.flatten():
        total += value * value
    return total


def check_flat_sum():
    return flat_sum(torch.randn(4, 5, device=device))


def box_areas(boxes: torch.Tensor):
    areas = []
    for box in boxes:
        x1, y1, x2, y2 = box
        areas.append((x2 - x1) * (y2 - y1))
    return torch.stack(areas)


def check_box_areas():
    return box_areas(torch.rand(9, 4, device=device)), box_areas(torch.rand(4, 4, device=device))


def trace(m):
    total = 0
    for i in range(m.shape[0]):
        total = total + m[i, i]
    return total


def check_trace():
    return trace(torch.randn(9, 9, device=device)), trace(torch.randn(0, 0, device=device))


def aggregate(features, edges):
    out = torch.zeros_like(features)
    degree = torch.zeros(len(features), device=device)
    for e in range(edges.shape[1]):
        source, target = edges[0, e], edges[1, e]
        out[target] += features[source]
        degree[target] += 1
    return out, degree


def check_aggregate():
    edges = torch.randint(0, 9, (2, 9), device=device)
    return aggregate(torch.randn(9, 9, device=device), edges), aggregate(torch.randn(9, 2, device=device), edges[:, :0])

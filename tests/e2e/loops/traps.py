"""Loops that a careless rewrite would break. `--fix` may leave them, and must not change what `check_<name>` gives."""

import random

import torch
from torch import nn

device = "cuda" if torch.cuda.is_available() else "cpu"
NAN = float("nan")


def counter_read_afterwards(x: torch.Tensor):
    out = torch.zeros_like(x)
    for i in range(len(x)):
        last = x[i] * 2
        out[i] = last
    return out, i, last


def check_counter_read_afterwards():
    return counter_read_afterwards(torch.randn(12, device=device))


def divide_by_own_element(x: torch.Tensor):
    out = x.clone()
    first = out[0]
    for i in range(len(out)):
        out[i] = out[i] / first
    return out


def check_divide_by_own_element():
    return divide_by_own_element(torch.randn(12, device=device))


def centre_while_changing(x: torch.Tensor):
    out = x.clone()
    for i in range(len(out)):
        out[i] = out[i] - out.mean()
    return out


def check_centre_while_changing():
    return centre_while_changing(torch.randn(12, device=device))


def swap_ends(x: torch.Tensor):
    n = len(x)
    for i in range(n // 2):
        x[i], x[n - 1 - i] = x[n - 1 - i], x[i]
    return x


def check_swap_ends():
    return swap_ends(torch.randn(20, device=device))


def shift_both_ways(x: torch.Tensor):
    left, right = x.clone(), x.clone()
    for i in range(len(x) - 1):
        left[i] = left[i + 1]
    for i in range(1, len(x)):
        right[i] = right[i - 1]
    return left, right


def check_shift_both_ways():
    return shift_both_ways(torch.randn(12, device=device))


def last_write_wins(index: torch.Tensor, values: torch.Tensor):
    out = torch.zeros(3, device=device)
    for i in range(len(index)):
        out[index[i]] = values[i]
    return out


def check_last_write_wins():
    values = torch.randn(12, device=device, requires_grad=True)
    out = last_write_wins(torch.randint(0, 3, (12,), device=device), values)
    return out, torch.autograd.grad(out.sum(), values)


def aliased_running_sum(x: torch.Tensor):
    total, history = torch.zeros((), device=device), []
    for value in x:
        total += value
        history.append(total)
    return torch.stack(history)


def check_aliased_running_sum():
    return aliased_running_sum(torch.randn(12, device=device))


def seed_is_a_view(x: torch.Tensor):
    total = x[0]
    for i in range(len(x)):
        total += x[i]
    return total, x


def check_seed_is_a_view():
    return seed_is_a_view(torch.randn(12, device=device))


def doubled(row):
    row *= 2
    return row + 1


def helper_changes_its_row(x: torch.Tensor):
    return torch.stack([doubled(row) for row in x]), x


def check_helper_changes_its_row():
    return helper_changes_its_row(torch.randn(9, 9, device=device))


def truncating_sum(x):
    out = torch.zeros(x.shape[0], dtype=torch.long, device=device)
    for i in range(x.shape[0]):
        for j in range(x.shape[1]):
            out[i] = out[i] + x[i, j]
    return out


def check_truncating_sum():
    return truncating_sum(torch.rand(9, 9, device=device) * 2)


def truncating_product(a, b):
    out = torch.zeros(a.shape[0], b.shape[1], dtype=a.dtype, device=device)
    for i in range(a.shape[0]):
        for j in range(b.shape[1]):
            out[i, j] = (a[i] * b[:, j]).sum()
    return out


def check_truncating_product():
    a = torch.randint(0, 9, (9, 9), device=device)
    return truncating_product(a, torch.rand(9, 9, device=device)), truncating_product(a.float(), a.float())


def narrow_sum(x: torch.Tensor):
    total = 0
    for value in x:
        total = total + value
    return total


def check_narrow_sum():
    x = torch.full((12,), 100, device=device)
    return narrow_sum(x.to(torch.uint8)), narrow_sum(x.int()), narrow_sum(x > 0), narrow_sum(x.view(3, 4))


def skips_zeros(a, b):
    out = torch.zeros(a.shape[0], b.shape[1], device=device)
    for i in range(a.shape[0]):
        for k in range(a.shape[1]):
            if a[i, k] == 0:
                continue
            for j in range(b.shape[1]):
                out[i, j] += a[i, k] * b[k, j]
    return out


def check_skips_zeros():
    return skips_zeros(torch.eye(9, device=device), 1 / torch.eye(9, device=device))


def part_of_a_product(a, b):
    out = torch.zeros(a.shape[0], b.shape[1], device=device)
    for i in range(a.shape[0]):
        for j in range(b.shape[1]):
            for k in range(b.shape[0] - 1):
                out[i, j] += a[i, k] * b[k, j]
    return out


def check_part_of_a_product():
    a = torch.randn(9, 12, device=device)
    return part_of_a_product(a, a.T), part_of_a_product(a, a[:, :9])


def guarded_subscript(table: torch.Tensor, ids: torch.Tensor):
    out = torch.zeros(len(ids), device=device)
    for i in range(len(ids)):
        out[i] = table[ids[i]] if 0 <= ids[i] < len(table) else -1.0
    return out


def check_guarded_subscript():
    return guarded_subscript(torch.randn(4, device=device), torch.arange(-6, 9, device=device))


def guarded_logarithm(p: torch.Tensor):
    entropy = torch.zeros((), device=device)
    for value in p:
        if value > 0:
            entropy -= value * torch.log(value)
    return entropy


def check_guarded_logarithm():
    p = (torch.arange(12.0, device=device) % 3).requires_grad_()
    return torch.autograd.grad(guarded_logarithm(p), p)


def guarded_integer_division(a: torch.Tensor, b: torch.Tensor):
    out = torch.zeros_like(a)
    for i in range(len(a)):
        if b[i] != 0 and a[i] // b[i] > 1:
            out[i] = a[i] % b[i]
    return out


def check_guarded_integer_division():
    return guarded_integer_division(torch.arange(12, device=device), torch.arange(12, device=device) % 3)


def column_and_vector(predicted: torch.Tensor, wanted: torch.Tensor):
    error = 0.0
    out = torch.zeros(len(wanted), device=device)
    for i in range(len(wanted)):
        error += abs((predicted[i] - wanted[i]).item())
        out[i] = predicted[i] - wanted[i]
    return error, out


def check_column_and_vector():
    return column_and_vector(torch.randn(9, 1, device=device), torch.randn(9, device=device))


def python_threshold(x: torch.Tensor):
    return [i for i in range(len(x)) if x[i].item() > 0.1], [i for i in range(len(x)) if x[i] > 0.1]


def check_python_threshold():
    return python_threshold(torch.full((9,), 0.1, device=device))


def large_integers(x: torch.Tensor):
    out = torch.zeros_like(x)
    product = 1
    for i in range(len(x)):
        out[i] = x[i].item() + 1
    for value in x:
        product *= value.item()
    return out, product


def check_large_integers():
    return large_integers(torch.randint(2**60, 2**61, (12,), device=device))


def stacked_views(x: torch.Tensor):
    rows = []
    for row in x:
        rows.append(row[1:])
    out = torch.stack(rows)
    out += 1
    return out, x


def check_stacked_views():
    return stacked_views(torch.randn(9, 9, device=device))


def ragged(rows):
    return torch.stack([torch.tanh(row).sum() for row in rows])


def check_ragged():
    return ragged([torch.randn(n, device=device) for n in range(1, 12)]), ragged(torch.randn(9, 9, device=device))


def scaled_by_scalar_of_other_dtype(x: torch.Tensor, w: torch.Tensor):
    return torch.stack([x[i] * w[i] for i in range(len(x))])


def check_scaled_by_scalar_of_other_dtype():
    return scaled_by_scalar_of_other_dtype(torch.randn(9, 9, device=device), torch.randn(9, device=device).double())


def copy_first(x: torch.Tensor, count):
    out = torch.zeros(20, device=device)
    for i in range(count):
        out[i] = x[i]
    return out


def check_copy_first():
    try:
        return copy_first(torch.randn(1, device=device), 12)
    except IndexError:
        return "raised"


def changes_what_it_reads(x: torch.Tensor):
    for i in range(len(x) - 1):
        if x[i].item() > 0:
            x[i + 1] = -1
            print(i)
    return x


def check_changes_what_it_reads():
    return changes_what_it_reads(torch.ones(12, device=device))


def optional_mask(x: torch.Tensor, mask):
    for i in range(len(x)):
        if mask is not None and mask[i].item():
            continue
        print(x[i].item())


def check_optional_mask():
    x = torch.arange(9, device=device)
    return optional_mask(x, None), optional_mask(x, x > 4)


def running_maximum(x: torch.Tensor):
    best = x[0]
    for value in x:
        best = torch.maximum(best, value)
    return best


def check_running_maximum():
    x = torch.ones(12, device=device, requires_grad=True)
    return torch.autograd.grad(running_maximum(x), x)


def scalar_softmax(x: torch.Tensor):
    return torch.stack([torch.softmax(value, dim=-1) for value in x])


def check_scalar_softmax():
    return scalar_softmax(torch.randn(12, device=device))


def calls_counted(x: torch.Tensor):
    calls = []

    def note(value):
        calls.append(1)
        return value * len(calls)

    return torch.stack([note(value) for value in x]), calls


def check_calls_counted():
    return calls_counted(torch.randn(12, device=device))


def list_of_weights(x: torch.Tensor, weights):
    out = torch.zeros_like(x)
    for i in range(len(x)):
        out[i] = x[i] * weights[i]
    return out


def check_list_of_weights():
    x = torch.randn(9, device=device)
    return list_of_weights(x, list(range(9))), list_of_weights(x, dict.fromkeys(range(9), 0.5))


def negative_start(x: torch.Tensor, start):
    out = torch.zeros_like(x)
    for i in range(start, len(x)):
        out[i] += x[i]
    return out


def check_negative_start():
    return negative_start(torch.randn(12, device=device), -3)


def mask_as_subscript(flags: torch.Tensor):
    counts = torch.zeros(2, device=device)
    for flag in flags:
        counts[flag] += 1
    return counts


def check_mask_as_subscript():
    return mask_as_subscript(torch.rand(12, device=device) > 0.5)


def half_precision_terms(x: torch.Tensor):
    total = torch.zeros((), device=device)
    for value in x:
        total += value
    return total


def check_half_precision_terms():
    return half_precision_terms(torch.full((12,), 60000, dtype=torch.float16, device=device))


def several_rounds(x: torch.Tensor):
    total = 0
    out = torch.zeros(len(x), device=device)
    for _ in range(3):
        for i in range(len(x)):
            total += x[i]
            out[i] += total
    return out


def check_several_rounds():
    return several_rounds(torch.randn(12, device=device))


def total_of_two_dtypes(x: torch.Tensor, a: torch.Tensor):
    total = 0
    for i in range(len(x)):
        total -= x[i]
        if x[i] > 0:
            total = total + a[i].sum()
    return total


def check_total_of_two_dtypes():
    x = torch.arange(12, dtype=torch.int16, device=device) * 2000
    return total_of_two_dtypes(x, torch.ones(12, 3, dtype=torch.int16, device=device))


def first_term_decides_the_dtype(x: torch.Tensor, y: torch.Tensor):
    total = 0
    for i in range(len(x)):
        if i > 0:
            total += x[i]
        total += y[i]
    return total


def check_first_term_decides_the_dtype():
    wide = torch.randn(12, dtype=torch.float64, device=device)
    return [first_term_decides_the_dtype(x, wide) for x in (wide.float(), wide.long())]


def fraction_comes_first(x: torch.Tensor):
    total = 0
    for i in range(len(x)):
        if i > 0:
            total += x[i]
        total += 0.5
    return total


def check_fraction_comes_first():
    return fraction_comes_first(torch.arange(12, device=device))


def total_grows_to_a_row(x: torch.Tensor, a: torch.Tensor):
    total = 0
    for i in range(len(x)):
        total += x[i]
        total = total + a[i]
    return total


def check_total_grows_to_a_row():
    return total_grows_to_a_row(torch.randn(12, device=device), torch.randn(12, 3, device=device))


def running_total_of_two_dtypes(x: torch.Tensor, y: torch.Tensor):
    total, out = 0, []
    for i in range(len(x)):
        total += x[i]
        total += y[i]
        out.append(total * 1)
    return out


def check_running_total_of_two_dtypes():
    return running_total_of_two_dtypes(torch.randn(12, device=device), torch.randn(12, device=device).double())


def row_changed_in_place(points: torch.Tensor):
    found = []
    for i in range(len(points)):
        distances = (points - points[i]).norm(dim=1)
        distances[i] = distances.max()
        found.append(distances.argmin().item())
        print(i)
    return found


def check_row_changed_in_place():
    return row_changed_in_place(torch.randn(12, 3, device=device))


def silence(row):
    while row.max() > 1:
        row[row.argmax()] = 0


def row_changed_by_a_helper(x: torch.Tensor):
    found = []
    for row in x:
        scaled = row * 2
        silence(scaled)
        found.append(scaled.sum().item())
    return found


def check_row_changed_by_a_helper():
    return row_changed_by_a_helper(torch.randn(12, 5, device=device))


def record_changed_later(x: torch.Tensor):
    found = []
    for row in x:
        record = {"total": row.sum()}
        record["total"] = row.max()
        found.append(record["total"].item())
    return found


def check_record_changed_later():
    return record_changed_later(torch.randn(12, 5, device=device))


def windows_cut_short(x: torch.Tensor, width):
    ahead, around = torch.zeros_like(x), torch.zeros_like(x)
    for i in range(len(x)):
        ahead[i] = x[i : i + width].mean()
    for i in range(len(x)):
        around[i] = x[i - 1 : i + 2].sum()
    return ahead, around


def check_windows_cut_short():
    return windows_cut_short(torch.randn(12, device=device), 3)


def mask_guards_a_logarithm(x: torch.Tensor):
    out = torch.zeros(len(x), device=x.device)
    for i in range(len(x)):
        out[i] = x[i][x[i] > 0].log().sum()
    return out


def check_mask_guards_a_logarithm():
    x = torch.randn(12, 5, device=device).round().requires_grad_()
    return torch.autograd.grad(mask_guards_a_logarithm(x).sum(), x)


def class_with_no_members(x: torch.Tensor, labels: torch.Tensor):
    means = torch.zeros(12, x.shape[1], device=x.device)
    for c in range(12):
        members = x[labels == c]
        if len(members) > 0:
            means[c] = members.mean(dim=0)
    return means


def check_class_with_no_members():
    x = torch.randn(9, 3, device=device)
    x[0] = float("inf")
    means = class_with_no_members(x.requires_grad_(), torch.arange(9, device=device) // 2)
    return means, torch.autograd.grad(means.sum(), x)


def positive_places(x):
    for i in range(len(x)):
        if x.sum() > 3:
            yield i


def generator_sees_the_stores(x: torch.Tensor):
    for i in positive_places(x):
        x[i] = 0
    return x


def check_generator_sees_the_stores():
    return generator_sees_the_stores(torch.ones(12, device=device))


def pairs_that_come_once(x: torch.Tensor, order):
    pairs = zip(order, order[1:])
    total = 0.0
    for a, b in pairs:
        total += x[a, b].item()
    return total


def check_pairs_that_come_once():
    return pairs_that_come_once(torch.randn(12, 12, device=device), list(range(12)))


def shuffled(n):
    return random.sample(range(n), n)


def iterable_with_an_effect(x: torch.Tensor):
    for i in shuffled(len(x)):
        print(i, x[i].item())


def check_iterable_with_an_effect():
    return iterable_with_an_effect(torch.randn(12, device=device))


def swap_through_a_view(x: torch.Tensor):
    for i in range(len(x) - 1):
        if x[i] > x[i + 1]:
            held = x[i]
            x[i] = x[i + 1]
            x[i + 1] = held
    return x


def check_swap_through_a_view():
    return swap_through_a_view(torch.randn(12, device=device))


class Pyramid(nn.Module):
    def forward(self, x):
        return [x[:, :size] for size in range(1, 13)] if self.training else x


def list_from_a_network(encoder: nn.Module, x: torch.Tensor):
    maps = encoder(x)
    return [(level * 2).sum(dim=1) for level in maps]


def check_list_from_a_network():
    return list_from_a_network(Pyramid(), torch.randn(3, 12, device=device))


def field_of_a_batch(loader):
    sizes = []
    for batch in loader:
        batch["size"] = [part.to(device) for part in batch["size"]]
        sizes.append([batch["size"][0][i].item() for i in range(len(batch["id"]))])
    return sizes


def check_field_of_a_batch():
    return field_of_a_batch(torch.utils.data.DataLoader([{"id": n, "size": (n, 2)} for n in range(24)], batch_size=12))


def several_positions_in_each_row(positions: torch.Tensor):
    out = torch.zeros(len(positions), 12, device=positions.device)
    for i in range(len(positions)):
        out[i, positions[i]] = 1
    return out


def check_several_positions_in_each_row():
    return several_positions_in_each_row((torch.rand(12, 3, device=device) * 12).long())


def several_positions_that_no_call_shows(positions: torch.Tensor):
    out = torch.zeros(len(positions), 12, device=positions.device)
    for i in range(len(positions)):
        out[i, positions[i]] = 1
    return out


def check_several_positions_that_no_call_shows():
    return globals()["several_positions_that_no_call_shows"](torch.randint(0, 12, (12, 3), device=device))


def shifted_copies(corners: torch.Tensor, shifts: torch.Tensor):
    out = torch.zeros(200, device=shifts.device)
    for k in range(len(shifts)):
        out[corners[0] + shifts[k]] = 1
    return out


def check_shifted_copies():
    corners = torch.arange(24, device=device).view(2, 12)
    return globals()["shifted_copies"](corners, torch.arange(12, device=device) * 12)


def buffer_that_is_made_once(u: torch.Tensor):
    for step in range(3):
        if step == 0:
            new = u.clone()
        for i in range(1, len(u) - 1):
            new[i] = (u[i - 1] + u[i + 1]) / 2
        u = new
    return u


def check_buffer_that_is_made_once():
    return buffer_that_is_made_once(torch.rand(20, device=device))


def new_buffer_with_a_second_name(u: torch.Tensor):
    for _ in range(3):
        new = u.clone()
        u = new
        for i in range(1, len(u) - 1):
            new[i] = (u[i - 1] + u[i + 1]) / 2
    return u


def check_new_buffer_with_a_second_name():
    return new_buffer_with_a_second_name(torch.rand(20, device=device))


def best_above_each_level(scores: torch.Tensor, levels: torch.Tensor):
    out = torch.zeros_like(levels)
    for i in range(len(levels)):
        above = scores >= levels[i]
        if above.any():
            out[i] = scores[above].max()
    return out


def check_best_above_each_level():
    levels = torch.rand(12, device=device)
    return [best_above_each_level(torch.rand(count, device=device), levels) for count in (0, 9)]


def sum_widens_single_elements(x: torch.Tensor, y: torch.Tensor):
    return [y.sum() * x[i] for i in range(len(x))]


def check_sum_widens_single_elements():
    x = torch.randint(0, 9, (12,), dtype=torch.int16, device=device)
    return globals()["sum_widens_single_elements"](x, x)


def each_pass_truncates(x: torch.Tensor):
    out = torch.ones_like(x)
    for j in range(len(x)):
        out[0] = out[0] - (x[j] + 0.5)
    return out


def check_each_pass_truncates():
    return globals()["each_pass_truncates"](torch.arange(-6, 6, device=device))


def number_or_tensor(x: torch.Tensor, a: torch.Tensor):
    items = []
    for i in range(len(x)):
        if x[i] < 0:
            items.append((a[i] * a[i]).sum().item())
        else:
            items.append(x[i] * 0.5)
    return items


def check_number_or_tensor():
    return number_or_tensor(torch.randn(12, device=device), torch.randn(12, 3, device=device))


def element_widens_single_elements(x: torch.Tensor, scales: torch.Tensor):
    return [[scale * x[i] for i in range(len(x))] for scale in scales.abs()]


def check_element_widens_single_elements():
    x = torch.randint(0, 9, (12,), dtype=torch.int16, device=device)
    return element_widens_single_elements(x, torch.randint(0, 9, (12,), device=device))


def list_annotated_as_a_tensor(losses: torch.Tensor, weights: torch.Tensor):
    total = torch.zeros_like(losses[0])
    for loss, weight in zip(losses, weights):
        total += weight * loss
    return total


def check_list_annotated_as_a_tensor():
    return globals()["list_annotated_as_a_tensor"](list(torch.randn(12, 3, device=device)), [0.5] * 12)


def counter_keeps_a_total_narrow(x: torch.Tensor):
    out = torch.ones_like(x)
    total = 0
    for i in range(len(x)):
        out[i] = total
        total = total + (x[i] + i)
    return out, total


def check_counter_keeps_a_total_narrow():
    return counter_keeps_a_total_narrow(torch.randint(0, 9, (12,), dtype=torch.int16, device=device))


def guard_protects_a_fixed_subscript(x: torch.Tensor, limits: torch.Tensor, k):
    below = []
    for i in range(len(x)):
        if k < len(limits):
            if x[i] < limits[k]:
                below.append(str(i))
        below.append("next")
    return below


def check_guard_protects_a_fixed_subscript():
    x, limits = torch.randn(12, device=device), torch.randn(3, device=device)
    return guard_protects_a_fixed_subscript(x, limits, 1), guard_protects_a_fixed_subscript(x, limits, 3)


def guard_protects_from_none(x: torch.Tensor, limit):
    below = []
    for i in range(len(x)):
        if limit is not None:
            if x[i] < limit:
                below.append(str(i))
        below.append("next")
    return below


def check_guard_protects_from_none():
    x = torch.randn(12, device=device)
    return guard_protects_from_none(x, 0.5), guard_protects_from_none(x, None)


def switch_protects_from_none(x: torch.Tensor, weight, use_weight):
    shown = []
    for i in range(len(x)):
        if use_weight:
            shown.append(round((x[i] * weight).item()))
        shown.append("next")
    return shown


def check_switch_protects_from_none():
    x = torch.randn(12, device=device)
    return switch_protects_from_none(x, 2.0, True), switch_protects_from_none(x, None, False)


def switch_comes_second(x: torch.Tensor, scale):
    out = torch.zeros_like(x)
    for i in range(len(x)):
        if x[i] > 0 and scale is not None:
            out[i] = x[i] * scale
    return out


def check_switch_comes_second():
    x = torch.randn(12, device=device)
    return switch_comes_second(x, 2.0), switch_comes_second(x, None)


def counter_protects_a_division(x: torch.Tensor):
    n = len(x)
    out = torch.zeros_like(x)
    for i in range(n):
        if i > 0:
            out[i] = x[i] * (2 / (n - 1))
    return out


def check_counter_protects_a_division():
    return [counter_protects_a_division(torch.randn(n, device=device)) for n in (1, 12)]


def counter_protects_a_subscript(x: torch.Tensor):
    out = torch.zeros_like(x)
    for i in range(len(x)):
        out[i] = x[i] + x[2] if i > 1 else x[i]
    return out


def check_counter_protects_a_subscript():
    return [counter_protects_a_subscript(torch.randn(n, device=device)) for n in (2, 12)]


def assigned_only_for_some_passes(x: torch.Tensor):
    out = torch.zeros_like(x)
    if len(x) > 0:
        top = x.max()
    for i in range(len(x)):
        out[i] = x[i] - top
    return out


def check_assigned_only_for_some_passes():
    return [assigned_only_for_some_passes(torch.randn(n, device=device)) for n in (0, 12)]


def count_is_a_tensor(x: torch.Tensor, counts: torch.Tensor):
    total, seen = 0, []
    for count in counts.abs():
        for j in range(min(count, 12)):
            total += 2
            seen.append(x[j].item())
        print(total)
    return total, seen


def check_count_is_a_tensor():
    return globals()["count_is_a_tensor"](torch.randn(12, device=device), torch.arange(12, device=device))


def records_with_a_shared_count(x: torch.Tensor, w: torch.Tensor):
    rows = []
    for i in range(len(x)):
        for j in range(1, len(w)):
            rows.append({"value": w[j].item(), "ties": len(x[x == i])})
        print(i)
    return rows


def check_records_with_a_shared_count():
    return records_with_a_shared_count(torch.arange(12, device=device), torch.randn(12, device=device))


def switch_inside_an_expression(a: torch.Tensor, w: torch.Tensor, bias, use_bias):
    items = []
    for i in range(len(a)):
        items.append(((a[i].sum() * bias[i]) if use_bias else (a[0] * w).sum()) * 1)
    return items


def check_switch_inside_an_expression():
    a, w = torch.randn(12, 3, device=device), torch.randn(3, device=device)
    return switch_inside_an_expression(a, w, a[:, 0], True), switch_inside_an_expression(a, w, None, False)


def absent_tensor_lends_no_device(x: torch.Tensor, bias, use_bias):
    n, count = len(x), 0
    for i in range(n):
        if use_bias and x[i - 1] + bias[i] > 0:
            count += 1
    return count


def check_absent_tensor_lends_no_device():
    x = torch.randn(12, device=device)
    return absent_tensor_lends_no_device(x, x.flip(0), True), absent_tensor_lends_no_device(x, None, False)


def inner_loop_has_no_passes(a: torch.Tensor, y: torch.Tensor, start):
    n, m = a.shape
    found = []
    for i in range(start, n):
        for j in range(m):
            if a[i, j] >= y[n - 1 - i]:
                found.append(str(j))
    return found


def check_inner_loop_has_no_passes():
    y = torch.randn(12, device=device)
    return [inner_loop_has_no_passes(torch.randn(12, m, device=device), y, start) for m, start in ((0, -1), (9, 0))]


def narrow_values_of_a_pair(a: torch.Tensor):
    n, m = a.shape
    total = 0
    for i in range(n):
        total = total + a[i].mode().values
    return total


def check_narrow_values_of_a_pair():
    return narrow_values_of_a_pair(torch.ones(12, 3, dtype=torch.int16, device=device))


def switch_decides_the_dtype(x: torch.Tensor, y: torch.Tensor, c):
    total = 0
    for i in range(len(x)):
        total = total + (torch.sqrt(x[i].abs() + 1) if c > 1 else y[i])
    return total


def check_switch_decides_the_dtype():
    x = torch.ones(12, dtype=torch.int16, device=device)
    return switch_decides_the_dtype(x, x, 0), switch_decides_the_dtype(x, x, 2)


def row_that_no_pass_reads(a: torch.Tensor, w: torch.Tensor, i):
    n, m = a.shape
    out = torch.zeros(m, device=device)
    for j in range(m):
        if w[j] > 0:
            out[j] += a[n - 1 - i, j] - 2
    return out


def check_row_that_no_pass_reads():
    a = torch.rand(3, 12, device=device)
    return row_that_no_pass_reads(a, a[0], 1), row_that_no_pass_reads(a, -a[0], -2)


def absent_tensor_has_no_length(y: torch.Tensor, bias, n):
    count = 0
    for i in range(n):
        if bias is not None and y[0] * bias[i] > 0:
            count += 1
    return count


def check_absent_tensor_has_no_length():
    y = torch.randn(12, device=device)
    return absent_tensor_has_no_length(y, y.flip(0), 12), absent_tensor_has_no_length(y, None, 12)

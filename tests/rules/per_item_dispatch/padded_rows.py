import torch
from torch import nn
from torch.nn.utils.rnn import pad_sequence


class Pool(nn.Module):
    def forward(self, states: torch.Tensor, keep: torch.Tensor):
        kept = []
        for i in range(states.size(0)):  # expect: warning
            kept.append(states[i][keep[i].nonzero().flatten()].relu())
        return pad_sequence(kept, batch_first=True)


class Groups(nn.Module):
    def forward(self, anchors: torch.Tensor, scores: torch.Tensor, owners: torch.Tensor):
        total = 0
        for i in range(anchors.size(0)):  # expect: warning
            total += torch.logsumexp(scores.masked_fill(owners == i, 0), 0)
        return total


def hide_prompts(labels: torch.Tensor, lengths):
    for i in range(labels.size(0)):  # expect: error
        labels[i, : lengths[i]] = -100

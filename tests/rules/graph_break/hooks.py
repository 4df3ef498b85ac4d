import torch
from torch import nn

peaks = {}


def note_peak(layer, inputs, result):
    peaks[layer] = result.max().item()  # expect: warning


def show_input(layer, inputs):
    print(inputs[0].shape)  # expect: warning


def show_reference(layer, inputs, result):
    print(result.shape)


def main():
    student = nn.Sequential(nn.Linear(4, 4), nn.Tanh(), nn.Linear(4, 4)).cuda()
    teacher = nn.Sequential(nn.Linear(4, 4), nn.Tanh()).cuda()
    student[0].register_forward_hook(note_peak)
    for layer in student.children():
        layer.register_forward_pre_hook(show_input)
    teacher[0].register_forward_hook(show_reference)  # twin: teacher => student
    fast = torch.compile(student)
    x = torch.randn(2, 4, device="cuda")
    return fast(x) - teacher(x)

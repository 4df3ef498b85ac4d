"""The help for a wait depends on what the host does with the value."""

import pytest

NETWORK = """import torch
class Net(torch.nn.Module):
    def forward(self, x: torch.Tensor, lengths: torch.Tensor, tokens):
        {}
"""
CASES = {
    "sizes": ("return x.split(lengths.tolist())", "where the batch is made"),
    "check": ("assert lengths.min() > 0", "_assert_async"),
    "message": ('check(tokens, f"{lengths.sum()} tokens")', "only when the check fails"),
    "several": ("self.seen = [x.min().item(),\n x.max().item(),\n x.mean().item()]", "Stack the values"),
    "record": ("self.peak = x.max().item()", "Keep the value on the device"),
    "choice": ("peak = x.max().item()\n        if peak > 1: x = x / peak", "The host branches on this"),
}


@pytest.mark.parametrize(("body", "remedy"), CASES.values(), ids=CASES)
def test_the_remedy_fits_the_use(findings, write, body, remedy):
    write("a.py", NETWORK.format(body))
    [finding] = findings("--select", "GPU301")
    assert remedy in finding["remedy"]

"""A helper module never hides one of the project's, and is found however the program is started."""

import pytest

SCRIPT = """
    import torch
    from torch.utils.data import DataLoader, TensorDataset

    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    loader = DataLoader(TensorDataset(torch.randn(150, 3)), 64)
    model = torch.nn.Linear(3, 1).to(device)
    for epoch in range(3):
        for (x,) in loader:
            model(x.to(device)).sum().backward()
    """


@pytest.mark.parametrize(
    ("own", "script"),
    [("gpu_data/__init__.py", "train.py"), ("gpu_data/sizes.py", "train.py"), ("gpu_data.py", "tools/train.py")],
)
def test_there_is_no_fix_if_the_helpers_name_is_taken(run, write, tmp_path, own, script):
    write("app/pyproject.toml", "")
    write(f"app/{own}", "SIZE = 1\n")
    write(f"app/{script}", "\n    import gpu_data" + SCRIPT)
    assert "GPU210" in run("analyze", "app", "--select", "GPU210").stdout
    run("optimize", "app", "-o", "out", "--select", "GPU210")
    assert "DeviceLoader" not in (tmp_path / "out" / script).read_text()


@pytest.mark.parametrize(("script", "is_relative"), [("train.py", False), ("tools/train.py", True)])
def test_a_script_below_the_root_may_run_as_a_module(run, write, tmp_path, script, is_relative):
    write("app/pyproject.toml", "")
    write(f"app/{script}", SCRIPT)
    run("optimize", "app", "-o", "out", "--select", "GPU210")
    after = (tmp_path / "out" / script).read_text()
    assert "from gpu_data import" in after and ("from .gpu_data import" in after) == is_relative

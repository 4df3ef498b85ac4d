"""The text of the fixes that cannot be run here: libtorch, CUDA, several processes and transformers."""

import textwrap

import pytest


@pytest.fixture
def fixed(run, write):
    """A program's text after one rule's fixes, on one line."""

    def fix(name, rule, code, *flags):
        path = write(name, code)
        done = run("analyze", "--fix", "--select", rule, *flags)
        assert done.returncode in (0, 1), done.stderr
        return " ".join(path.read_text().split())

    return fix


def libtorch(body):
    header = "torch::Tensor run(torch::nn::Linear net, std::vector<torch::Tensor> batches, torch::Device device) {"
    return f"#include <torch/torch.h>\n{header}\n{textwrap.dedent(body)}}}\n"


LIBTORCH = {
    "GPU104": (
        """
        auto all = torch::empty({0, 4}, torch::kCUDA);
        for (const auto& batch : batches) {
            all = torch::cat({all, batch.to(device).relu()}, 0);
        }
        return all;
        """,
        "std::vector<torch::Tensor> all_parts{all}; for (const auto& batch : batches) {"
        " all_parts.push_back(batch.to(device).relu()); } if (all_parts.size() > 1) all = torch::cat(all_parts, 0);",
    ),
    "GPU202": (
        """
        auto ones = torch::ones({4, 4}).to(device);
        return ones + torch::arange(4, torch::kLong).to(torch::kCUDA);
        """,
        "auto ones = torch::ones({4, 4}, torch::device(device));"
        " return ones + torch::arange(4, torch::dtype(torch::kLong).device(torch::kCUDA));",
    ),
    "GPU203": (
        """
        auto total = torch::zeros({3}, device);
        for (const auto& batch : batches) {
            auto mean = torch::tensor({0.4, 0.5, 0.6}).to(device);
            total += batch.to(device) - mean;
        }
        return total;
        """,
        "auto mean = torch::tensor({0.4, 0.5, 0.6}).to(device); for (",
    ),
    "GPU301": (
        """
        double total = 0;
        for (const auto& batch : batches) {
            auto loss = net->forward(batch.to(device)).mean();
            loss.backward();
            total += loss.item<double>() * batch.size(0);
        }
        return torch::tensor(total);
        """,
        "total_on_device = total_on_device + loss.detach().to(torch::kFloat64) * batch.size(0); }"
        " total += total_on_device.item<double>();",
    ),
    "GPU404": (
        """
        auto total = torch::zeros({}, device);
        for (const auto& batch : batches) {
            auto loss = net->forward(batch.to(device)).mean();
            loss.backward();
            total += loss;
        }
        return torch::tensor(total.item<float>());
        """,
        "total += loss.detach();",
    ),
    "GPU405": (
        """
        net->eval();
        std::vector<torch::Tensor> found;
        for (const auto& batch : batches) {
            found.push_back(net->forward(batch.to(device)).argmax(1));
        }
        return torch::cat(found);
        """,
        "torch::NoGradGuard no_grad; for (",
    ),
}


@pytest.mark.usefixtures("worker")
@pytest.mark.parametrize("rule", LIBTORCH)
def test_libtorch(fixed, rule):
    body, expected = LIBTORCH[rule]
    assert expected in fixed("a.cpp", rule, libtorch(body))


COPIES = {
    "cudaMemcpy(d + i, &h[i], sizeof(float), cudaMemcpyHostToDevice);": "sizeof(float) * n,",
    "CHECK(cudaMemcpy(d + i * w, h + w * i, w * sizeof(float), cudaMemcpyHostToDevice));": "w * sizeof(float) * n,",
    "cudaMemcpy(d + i * 2, h + i * 2, sizeof(float), cudaMemcpyHostToDevice);": None,
    "cudaMemcpy(d + i, h + n - i, sizeof(float), cudaMemcpyHostToDevice);": None,
    "cudaMemcpy(d + i, h + i, sizeof(short), cudaMemcpyHostToDevice);": None,
}


@pytest.mark.usefixtures("worker")
@pytest.mark.parametrize("copy", COPIES)
def test_only_adjacent_pieces_become_one_copy(fixed, copy):
    code = f"""
        #define CHECK(call) do {{ if ((call) != cudaSuccess) abort(); }} while (0)
        void upload(float* d, const float* h, int n, int w) {{
            for (int i = 0; i < n; ++i) {{
                {copy}
            }}
        }}
    """
    after = fixed("a.cu", "GPU204", code)
    if COPIES[copy]:
        assert "if (n > 0) {" in after
        assert COPIES[copy] in after
        assert "for (" not in after
    else:
        assert copy in after


def test_gradients_are_reduced_only_before_a_step(fixed):
    code = """
        import torch

        def train(net, loader, optimizer, every):
            net = torch.nn.parallel.DistributedDataParallel(net.cuda())
            for i, x in enumerate(loader):
                loss = net(x.cuda()).sum()
                loss.backward()
                if (i + 1) % every == 0:
                    optimizer.step()
    """
    manager = "with contextlib.nullcontext() if (i + 1) % every == 0 else net.no_sync(): loss = net("
    assert manager in fixed("a.py", "GPU510", code, "--unsafe-fixes")


def test_generation_gets_its_cache(fixed):
    code = """
        from transformers import AutoModelForCausalLM

        AutoModelForCausalLM.from_pretrained("name").cuda().generate(use_cache=False)
    """
    assert "use_cache=True" in fixed("a.py", "GPU507", code, "--unsafe-fixes")


@pytest.mark.parametrize(
    ("transform", "start", "gains_workers"),
    [
        ("None", 'if __name__ == "__main__":', True),
        ("lambda x: x", 'if __name__ == "__main__":', False),
        ("None", "if True:", False),
    ],
)
def test_workers_need_a_main_guard_and_a_picklable_dataset(fixed, transform, start, gains_workers):
    code = f"""
        import torch
        import torchvision

        {start}
            pictures = torchvision.datasets.ImageFolder("pictures", transform={transform})
            for x, y in torch.utils.data.DataLoader(pictures, batch_size=64):
                x.cuda().sum()
    """
    assert ("persistent_workers=True" in fixed("a.py", "GPU503", code, "--unsafe-fixes")) == gains_workers


def test_switches_go_after_the_imports(fixed, root):
    code = (root / "tests/rules/tuning_switch_off/fires.py").read_text()
    after = fixed("a.py", "GPU511", code, "--unsafe-fixes")
    assert after.index("import torchvision") < after.index("set_float32_matmul_precision") < after.index("resnet18")
    assert 'set_float32_matmul_precision("high")' in after
    assert "fused=True" in after


def test_a_column_stays_packed_as_its_upload_left_it(fixed):
    code = """
        import torch
        column = torch.arange(6).view(2, 3)[:, 0].cuda()
    """
    assert 'device="cuda").view(2, 3)[:, 0].contiguous()' in fixed("a.py", "GPU202", code)

import argparse

import torch
from torch import nn
from transformers import AutoModel, AutoModelForCausalLM, AutoTokenizer

tokenizer = AutoTokenizer.from_pretrained("name")
encoder = AutoModel.from_pretrained("name").cuda()
writer = AutoModelForCausalLM.from_pretrained("name").cuda()
parser = argparse.ArgumentParser()
parser.add_argument("--styles", nargs="+", type=int, default=[0, 1, 2, 3, 4, 5])
args, _ = parser.parse_known_args()


@torch.no_grad()
def embed(texts, size=32):
    parts = []
    for start in range(0, len(texts), size):
        inputs = tokenizer(texts[start : start + size], padding=True, return_tensors="pt").to("cuda")
        parts.append(encoder(**inputs).last_hidden_state[:, 0])
    return torch.cat(parts)


def nearest(query, index):
    return (embed([query]) @ index.T).argmax().item()


def search(queries, index):
    return [nearest(query, index) for query in queries]  # expect: warning


def index_each(corpora):
    return [embed(corpus) for corpus in corpora]


def rewrite(prompts):
    results = []
    for prompt in prompts:  # expect: error
        inputs = tokenizer(prompt, return_tensors="pt").to("cuda")
        with torch.no_grad():
            topic = encoder(**inputs).pooler_output.argmax().item()
        results.append((topic, writer.generate(**inputs, max_new_tokens=200)))
    return results


def several_answers(prompts):
    for prompt in prompts:  # expect: error
        writer.generate([prompt] * 4, max_new_tokens=200)


class Denoiser(nn.Module):
    def __init__(self):
        super().__init__()
        self.style = nn.Embedding(7, 16)
        self.layers = nn.ModuleList(nn.Conv2d(16, 16, 3, padding=1) for _ in range(40))

    def forward(self, x, styles):
        x = x + self.style(styles)[:, :, None, None]
        for layer in self.layers:
            x = x + layer(x).relu()
        return x


@torch.no_grad()
def sample(network, style):
    x = torch.randn(2, 16, 32, 32, device="cuda")
    wanted, blank = torch.full((2,), style, device="cuda"), torch.full((2,), 6, device="cuda")
    for _ in range(250):
        guided = network(x, wanted)
        plain = network(x, blank)  # expect: warning
        x = x - (plain + 3 * (guided - plain)) / 250
    return x


@torch.no_grad()
def refine(network, x, wanted):
    for _ in range(250):
        rough = network(x, wanted)
        x = network(rough, wanted)
    return x


denoiser = Denoiser().cuda().eval()
pictures = [sample(denoiser, style) for style in args.styles]  # expect: warning

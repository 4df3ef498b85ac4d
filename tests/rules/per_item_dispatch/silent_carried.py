import torch
from tqdm import tqdm


@torch.no_grad()
def unmask(model: torch.nn.Module, tokens: torch.Tensor, steps):
    tokens = tokens.unsqueeze(0).cuda()
    guesses = []
    for i in range(steps):
        guess = model(tokens, torch.tensor([i], device="cuda")).argmax(-1)
        chosen = torch.rand_like(guess) < 0.1
        tokens[chosen] = guess[chosen]  # twin: pass
        guesses.append(guess)
    return guesses


@torch.no_grad()
def score(model: torch.nn.Module, texts):
    loader = torch.utils.data.DataLoader(texts, batch_size=64)
    return [model(sample.unsqueeze(0).cuda()) for sample in tqdm(iterable=loader)]  # twin: =loader => =texts

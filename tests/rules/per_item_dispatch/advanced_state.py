import torch


def copied(state):
    return state.copy()


def score(model, start, moves):
    state = copied(start)
    for move in moves:
        after = copied(state)
        after.append(move)
        state = copied(after)
    return model(torch.tensor(state).unsqueeze(0).cuda()).item()


@torch.no_grad()
def score_all(model: torch.nn.Module, samples, moves):
    model.eval()
    return [score(model, sample, moves) for sample in samples]  # expect: error

import torch
from torch.utils.data import DataLoader
from transformers import AutoModel, AutoTokenizer

tokenizer = AutoTokenizer.from_pretrained("bert")
encoder = AutoModel.from_pretrained("bert").cuda().eval()


@torch.no_grad()
def embed(text):
    return encoder(**tokenizer(text, return_tensors="pt").to("cuda")).pooler_output


def warm_up(text):
    for step in range(100):
        print(step, embed(text))  # twin: print(step, => max(step,


@torch.no_grad()
def steer(ids, strengths):
    for strength in strengths:
        encoder.strength = strength  # twin: encoder.strength = strength => print(strength)
        print(encoder(ids))


@torch.no_grad()
def compare(ids, paths):
    for path in paths:
        encoder.load_state_dict(torch.load(path))  # twin: encoder.load_state_dict => print
        print(encoder(ids))


@torch.no_grad()
def ablate(ids, places):
    for place in places:
        changed = ids.clone()
        changed[0, place] = 0  # twin: changed[0, place] = 0 => print(place)
        print(encoder(changed))


def chat(turns):
    history = []
    for turn in turns:
        history.append(turn)  # twin: history.append => print
        print(embed(history))


@torch.no_grad()
def jitter(ids, scales):
    for scale in scales:
        print(scale, encoder(ids + torch.randint_like(ids, 2)))  # twin: randint_like => full_like


@torch.no_grad()
def ablate_adapter(data):
    for ids in DataLoader(data, 32):
        tuned = encoder(ids)
        with encoder.disable_adapter():  # twin: encoder.disable_adapter => torch.no_grad
            print(tuned, encoder(ids))

import torch
from torch.utils.data import DataLoader
from transformers import AutoModel


@torch.no_grad()
def chosen(data):
    encoder = AutoModel.from_pretrained("bert", dtype=torch.float32).cuda()  # twin: , dtype=torch.float32 =>
    return [encoder(ids.cuda()).pooler_output for ids in DataLoader(data, 64)]


@torch.no_grad()
def cast(data, precision):
    encoder = AutoModel.from_pretrained("bert").cuda()
    encoder.to(dtype=precision)  # twin: pass
    return [encoder(ids.cuda()).pooler_output for ids in DataLoader(data, 64)]


@torch.no_grad()
def mixed(data):
    encoder = AutoModel.from_pretrained("bert").cuda()
    with torch.autocast("cuda"):  # twin: autocast("cuda") => no_grad()
        return [encoder(ids.cuda()).pooler_output for ids in DataLoader(data, 64)]


@torch.no_grad()
def quantized(data):
    encoder = AutoModel.from_pretrained("bert", load_in_8bit=True, device_map="auto")  # twin: load_in_8bit=True, =>
    return [encoder(ids.cuda()).pooler_output for ids in DataLoader(data, 64)]

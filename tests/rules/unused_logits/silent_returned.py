import torch
from transformers import AutoModel, AutoModelForCausalLM, AutoTokenizer


def load(name):
    model = AutoModel.from_pretrained(name).cuda()  # twin: AutoModel => AutoModelForCausalLM
    return AutoTokenizer.from_pretrained(name), model


tokenizer, model = load("name")
for ids in torch.utils.data.DataLoader(torch.load("texts.pt"), 16):
    print(model(ids.cuda(), output_hidden_states=True).hidden_states[4])

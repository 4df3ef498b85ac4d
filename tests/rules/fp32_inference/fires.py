import torch
from torch.utils.data import DataLoader
from transformers import AutoModel, AutoModelForCausalLM, AutoTokenizer


def load(device):
    encoder = AutoModel.from_pretrained("bert-base-uncased")  # expect: warning
    return encoder.to(device).eval(), AutoTokenizer.from_pretrained("bert-base-uncased")


@torch.no_grad()
def embed(texts):
    encoder, tokenizer = load("cuda")
    for batch in DataLoader(texts, 64):
        yield encoder(**tokenizer(batch, padding=True, return_tensors="pt").to("cuda")).pooler_output


def answer(name, prompts):
    writer = AutoModelForCausalLM.from_pretrained(name).cuda()  # expect: note
    return [writer.generate(prompt.cuda(), max_new_tokens=200) for prompt in prompts]

import torch
from torch.utils.data import DataLoader
from transformers import AutoModelForCausalLM

model = AutoModelForCausalLM.from_pretrained("gpt2").cuda()
model.gradient_checkpointing_enable()  # twin: gradient_checkpointing_enable => train
optimizer = torch.optim.AdamW(model.parameters())
for blocks in DataLoader(torch.randint(50_000, (8000, 32)), batch_size=4):
    blocks = blocks.cuda()
    optimizer.zero_grad()
    model(input_ids=blocks, labels=blocks).loss.backward()
    optimizer.step()

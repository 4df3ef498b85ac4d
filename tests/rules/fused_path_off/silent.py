import torch
from peft import PeftModel
from torch import nn
from transformers import AutoModelForCausalLM


class Mixer(nn.Module):
    def __init__(self):
        super().__init__()
        self.attention = nn.MultiheadAttention(256, 4)

    def forward(self, x):
        x = self.attention(x, x, x, need_weights=False)[0]  # twin: , need_weights=False =>
        mixed, weights = self.attention(x, x, x)
        return mixed, weights  # twin: , weights =>


def paint(painter, is_small):
    if is_small:  # twin: if is_small => with torch.no_grad()
        painter.enable_attention_slicing()


def answer(prompts):
    base = AutoModelForCausalLM.from_pretrained("google/gemma-2-9b", attn_implementation="eager")  # twin: gemma => other
    writer = PeftModel.from_pretrained(base, "adapter").merge_and_unload()  # twin: .merge_and_unload() =>
    return [writer.generate(prompt.cuda(), max_new_tokens=100) for prompt in prompts]


def answer_quantized(prompts):
    base = AutoModelForCausalLM.from_pretrained("name", load_in_4bit=True)  # twin: , load_in_4bit=True =>
    writer = PeftModel.from_pretrained(base, "adapter")
    return [writer.generate(prompt.cuda(), max_new_tokens=100) for prompt in prompts]

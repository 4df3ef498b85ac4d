import torch
from diffusers import StableDiffusionPipeline
from peft import PeftModel
from torch import nn
from transformers import AutoModelForCausalLM


class Mixer(nn.Module):
    def __init__(self, side):
        super().__init__()
        self.side = side
        self.attention = nn.MultiheadAttention(256, 4, batch_first=True)

    def forward(self, x):
        x = x.view(-1, 256, self.side * self.side).swapaxes(1, 2)
        mixed, _ = self.attention(x, x, x)  # expect: warning
        return mixed


class Pooler(nn.Module):
    def __init__(self):
        super().__init__()
        self.attention = nn.MultiheadAttention(256, 4)

    def forward(self, x):
        return self.attention(x, x, x)[0]  # expect: note


base = AutoModelForCausalLM.from_pretrained("Qwen/Qwen2.5-7B", attn_implementation="eager").cuda()  # expect: warning
writer = PeftModel.from_pretrained(base, "adapter")  # expect: warning
painter = StableDiffusionPipeline.from_pretrained("name").to("cuda")
painter.enable_attention_slicing()  # expect: warning
mixer, pooler = Mixer(32).cuda(), Pooler().cuda()
for prompts, images in torch.utils.data.DataLoader(torch.load("prompts.pt")):
    print(writer.generate(prompts.cuda(), max_new_tokens=100), pooler(mixer(images.cuda())))

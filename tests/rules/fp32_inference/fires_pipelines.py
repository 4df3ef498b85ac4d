import torch
from diffusers import StableDiffusionPipeline
from sentence_transformers import SentenceTransformer

painter = StableDiffusionPipeline.from_pretrained("name").to("cuda")  # expect: warning
halved = StableDiffusionPipeline.from_pretrained("name", torch_dtype=torch.float16).to("cuda")
encoder = SentenceTransformer("name")  # expect: note
prompts = open("prompts.txt").readlines()
for prompt in prompts:
    print(painter(prompt).images, halved(prompt).images)
print(encoder.encode(prompts))

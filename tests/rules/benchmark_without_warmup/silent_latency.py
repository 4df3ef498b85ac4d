import time

from transformers import AutoModelForCausalLM

model = AutoModelForCausalLM.from_pretrained("gpt2").cuda()
start = time.time()
tokens = model.generate(max_new_tokens=200)
print(tokens, time.time() - start)

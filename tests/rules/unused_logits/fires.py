import torch
from torch.utils.data import DataLoader
from transformers import AutoModelForCausalLM

model = AutoModelForCausalLM.from_pretrained("Qwen/Qwen2.5-0.5B").cuda()


def token_scores(ids):
    logits = model(ids).logits[:, :-1]  # expect: warning
    return logits.log_softmax(-1).gather(2, ids[:, 1:, None]).squeeze(2)


with torch.no_grad():
    for ids, start in DataLoader(torch.load("questions.pt"), 16):
        ids = ids.cuda()
        last = model(ids).logits[:, -1]  # expect: warning
        outputs = model(ids + 1, output_hidden_states=True)  # expect: warning
        print(last, outputs.hidden_states[8], token_scores(ids)[:, start.min() :])

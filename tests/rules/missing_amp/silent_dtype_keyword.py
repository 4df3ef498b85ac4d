import torch
from transformers import AutoModel


def load(**options):
    precision = options.pop("precision", torch.bfloat16)  # twin: precision = torch.float32
    return AutoModel.from_pretrained("bert-base-uncased", dtype=precision)


model = load().cuda()
optimizer = torch.optim.SGD(model.parameters(), 0.1)
for batch in loader:
    model(batch.cuda()).loss.backward()
    optimizer.step()

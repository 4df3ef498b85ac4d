import torch


def paint(canvas: torch.Tensor, boxes: torch.Tensor):
    for plane, box in zip(canvas, boxes):  # expect: error
        plane[box[1] : box[3], box[0] : box[2]] = 1


def score(estimate: torch.Tensor, measure):
    results = []
    for b in range(estimate.size(0)):
        for s in range(estimate.size(1)):
            results.append(measure(estimate[b, s].detach().cpu().numpy()))  # twin: .detach().cpu().numpy() => .item()
    return results


def likelihood(model, tokenizer, text):
    ids = tokenizer(text, return_tensors="pt")["input_ids"].cuda()
    scores = torch.log_softmax(model(ids).logits[0], -1)
    return sum(scores[at - 1, ids[0, at]].item() for at in range(1, ids.shape[1]))  # expect: error

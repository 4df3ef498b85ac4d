import torch
from torch.utils.data import DataLoader
from transformers import AutoModel, AutoTokenizer

tokenizer = AutoTokenizer.from_pretrained("bert")
encoder = AutoModel.from_pretrained("bert").cuda().eval()


@torch.no_grad()
def embed(text):
    return encoder(**tokenizer(text, return_tensors="pt").to("cuda")).pooler_output


def score(query, document):
    return embed(query) @ embed(document).T


@torch.no_grad()
def accuracy(loader, threshold):
    right = 0
    for ids, labels in loader:
        scores = encoder(ids.cuda()).pooler_output
        right += ((scores > threshold) == labels.cuda()).sum()
    return right


def rank(queries, documents):
    for query in queries:
        for document in documents:
            wanted = embed(query)  # expect: warning
            print(wanted @ embed(document).T)


def rank_with_helper(query, documents):
    return [score(query, document) for document in documents]  # expect: warning


def tune(data):
    loader = DataLoader(data, 32)
    for percent in range(5, 100, 5):
        print(accuracy(loader, percent / 100))  # expect: warning


@torch.no_grad()
def report(data):
    for ids in DataLoader(data, 32):
        ids = ids.cuda()
        first = encoder(ids)
        print(first.pooler_output, encoder(ids).last_hidden_state)  # expect: warning

from sentence_transformers import SentenceTransformer


class Index:
    def __init__(self):
        self.encoder = SentenceTransformer("name", device="cuda")

    def embed_all(self, texts):
        return [self.encoder.encode(text) for text in texts]  # expect: note


class BatchedIndex(Index):
    def embed_all(self, texts):
        return self.encoder.encode(texts)


if __name__ == "__main__":
    print(BatchedIndex().embed_all(open("texts.txt").readlines()))

from sentence_transformers import SentenceTransformer


class Tuner:
    def __init__(self):
        self.encoder = SentenceTransformer("name", device="cuda")

    def tune(self, objectives):
        settings = {"train_objectives": objectives, "epochs": 3}
        self.encoder.fit(**settings)  # expect: warning

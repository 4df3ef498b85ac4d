from sentence_transformers import SentenceTransformer


def tune(objectives):
    encoder = SentenceTransformer("name")
    encoder.fit(objectives, epochs=3, use_amp=False)  # expect: warning
    encoder.fit(objectives, epochs=3, use_amp=True)
    SentenceTransformer("name", device="cpu").fit(objectives, use_amp=False)

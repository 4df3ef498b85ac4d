from fastapi import FastAPI
from transformers import AutoModel

app = FastAPI()


def once(function):
    made = {}

    def wrapper(name):
        if name not in made:
            made[name] = function(name)  # twin: made[name] = None
        return made[name]

    return wrapper


@once
def encoder(name):
    return AutoModel.from_pretrained(name).cuda()


@app.post("/embed")
def embed(ids: list):
    return encoder("encoder")(ids)

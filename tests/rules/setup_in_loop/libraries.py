from concurrent.futures import ThreadPoolExecutor

import bert_score
import gradio as gr
import spacy
from fastapi import BackgroundTasks, FastAPI
from transformers import AutoModel

app = FastAPI()
pool = ThreadPoolExecutor()


def sentences(text):
    return list(spacy.load("en_core_web_sm")(text).sents)  # expect: warning


def index(ids):
    return AutoModel.from_pretrained("encoder").cuda()(ids)  # expect: warning


def compare(summary, reference):
    return bert_score.score([summary], [reference], lang="en")  # expect: warning


@app.post("/documents")
def add(text: str, ids: list, tasks: BackgroundTasks):
    tasks.add_task(index, ids)
    return pool.submit(sentences, text).result()


gr.Button("Compare").click(compare)

import cv2
from fastapi import FastAPI, Request
from transformers import AutoModel
from ultralytics import YOLO

app = FastAPI()


class Searcher:
    def search(self, ids):
        return AutoModel.from_pretrained("encoder").cuda()(ids)  # expect: warning


app.state.searcher = Searcher()


@app.post("/search")
def search(ids: list, request: Request):
    return request.app.state.searcher.search(ids)


def watch(camera):
    detector = YOLO("small.pt").to("cuda")
    while True:
        detector(camera.read()[1])
        if cv2.waitKey(1) == ord("r"):
            detector = YOLO("small.pt").to("cuda")  # expect: note

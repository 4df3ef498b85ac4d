from ultralytics import YOLO

detector = YOLO("small.pt").to("cuda")


def count(camera, seen):
    while True:
        for result in detector.track(camera.read()[1]):
            for box in result.boxes:
                seen[int(box.cls[0])] += 1  # expect: warning
            for box in result.boxes.cpu().numpy():
                seen[int(box.cls[0])] += 1

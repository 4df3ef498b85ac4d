from torchvision import models

model = models.resnet50().cuda()


def map_of_sum(image):
    image.requires_grad = True  # twin: pass
    model.zero_grad()
    model(image).sum().backward()


def map_of_class(image, label):
    logits = model(image)
    model.zero_grad()
    score = logits[0, label]  # twin: logits[0, label] => logits.sum()
    score.backward()


def explain(loader):
    for images, _ in loader:
        map_of_sum(images.cuda())
    for images, labels in loader:
        map_of_class(images.cuda(), labels[0])

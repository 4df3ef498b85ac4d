import lightning as L
from torch import nn


class Classifier(L.LightningModule):
    def __init__(self):
        super().__init__()
        self.net = nn.Sequential(nn.Linear(16, 64), nn.ReLU(), nn.Linear(64, 64), nn.ReLU(), nn.Linear(64, 2))

    def training_step(self, batch, number):  # expect: note
        x, y = batch
        return nn.functional.cross_entropy(self.net(x), y)


L.Trainer(accelerator="gpu").fit(Classifier())

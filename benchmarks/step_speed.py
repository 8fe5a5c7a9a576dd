"""A training step on a GPU, replayed from CUDA graphs and launched from Python. No images are loaded.

python benchmarks/step_speed.py
"""

from functools import partial

import torch
from common import seconds_each

from mythpose.data.batches import collate
from mythpose.losses.structure import TERMS
from mythpose.models.families import build
from mythpose.models.hrnet import HrnetArchitecture
from mythpose.training.learner import Learner
from mythpose.training.settings import TrainSettings
from thangka_data.core.schema import default_schema
from thangka_data.imaging.images import resize
from thangka_data.synth.painting import synthesise

CASES = {
    "MythPose": (TrainSettings(batch=16), (448, 640)),
    "HRNet-MSFA": (TrainSettings(HrnetArchitecture(width=18), batch=128, structure=TERMS), (128, 128)),
}


def main():
    schema, paintings = default_schema(), [synthesise(0, number) for number in range(16)]
    for name, (settings, size) in CASES.items():
        chosen = paintings * (settings.batch // len(paintings))
        pixels = torch.stack([torch.from_numpy(resize(picture, size)) for picture, _ in chosen]).pin_memory()
        labels, paces = [annotation.resized(size) for _, annotation in chosen], []
        for replays in (False, True):
            learner = Learner(build(settings.architecture, schema), settings, torch.device("cuda"), labels)
            learner.replays = replays
            step = partial(learner.update, pixels, collate(labels, schema), 1, 0.5)
            paces.append(settings.batch / seconds_each(step, torch.cuda.synchronize, 15, warm=5))
        print(f"{name}, batch {settings.batch}: {paces[1]:.0f} images/s, {paces[0]:.0f} without graphs", flush=True)


if __name__ == "__main__":
    main()

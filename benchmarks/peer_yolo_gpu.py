"""Drives Ultralytics, in its own environment, for `gpu.py`.

python peer_yolo_gpu.py train DATA.yaml OUT DEVICE EPOCHS       prints its steady images a second
python peer_yolo_gpu.py predict IMAGES OUT DEVICE WEIGHTS
"""

import os
import sys
import time
from pathlib import Path

from ultralytics import YOLO

task, source, out, device, last = sys.argv[1:]
folder = Path(out).resolve()
options = {"device": device, "project": str(folder.parent), "name": folder.name, "exist_ok": True}
if task == "train":
    model, starts, ends = YOLO("yolo11n-pose.yaml"), [], []
    model.add_callback("on_train_epoch_start", lambda _: starts.append(time.monotonic()))
    model.add_callback("on_train_epoch_end", lambda _: ends.append(time.monotonic()))
    fastest = {"batch": 64, "workers": os.cpu_count() - 1, "cache": "ram", "plots": False}
    model.train(data=source, epochs=int(last), pretrained=False, **fastest, **options)
    best_epoch = min(end - start for start, end in zip(starts, ends))  # without its validation
    print("steady", len(model.trainer.train_loader.dataset) / best_epoch)
else:
    for _ in YOLO(last).predict(source, batch=32, save_txt=True, stream=True, verbose=False, **options):
        pass

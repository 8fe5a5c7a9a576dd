"""Drives Ultralytics, in its own environment, for `versus_yolo.py`. Its settings are its defaults unless named."""

import json
import sys
from pathlib import Path

import torch
from ultralytics import YOLO

data, images, out, imgsz, minutes, threads, device = sys.argv[1:]
model, seen = YOLO("yolo11n-pose.yaml"), []
model.add_callback("on_train_start", lambda _: torch.set_num_threads(int(threads)))
model.add_callback(
    "on_train_batch_end", lambda trainer: seen.append(len(trainer.train_loader.dataset) / len(trainer.train_loader))
)
folder = Path(out).resolve()
options = {"imgsz": int(imgsz), "device": device, "project": str(folder.parent), "name": folder.name, "exist_ok": True}
model.train(data=data, time=float(minutes) / 60, pretrained=False, cache="ram", plots=False, patience=0, **options)
found = {
    Path(result.path).name: [result.boxes.data.tolist(), result.keypoints.xy.tolist()]
    for result in YOLO(folder / "weights/best.pt").predict(images, conf=0.005, stream=True, verbose=False, **options)
}
(folder / "found.json").write_text(json.dumps({"images_seen": sum(seen), "found": found}))

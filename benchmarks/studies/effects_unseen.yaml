# Do the painted effects stand in for robed and damaged paintings, when training has none?
version: 1
folds: 1
options: {imgsz: 352, batch: 8, epochs: 1}
never_train: {tags: [robed, damaged]}
arms:
  - {name: none}

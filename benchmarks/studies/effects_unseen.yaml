# Do the painted effects stand in for robed and damaged paintings, when training has none?
version: 1
folds: 1
options: {imgsz: 352, batch: 8, epochs: 20}
never_train: {tags: [robed, damaged]}
never_score:  # the damaged paintings that the bundled generator was trained on
  images: [d15, p0190, q0007, q0055, q0056, q0059, q0062, q0066, q0071]
arms:
  - {name: none, robe: false, cyclegan: false, wear: false}
  - {name: robe, robe: true, cyclegan: false, wear: false}
  - {name: CycleGAN + wear, robe: false, cyclegan: true, wear: true}

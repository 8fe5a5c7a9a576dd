# Do painted robes help, when training has real ones?
version: 1
folds: 2
options: {imgsz: 352, batch: 8, epochs: 14, cyclegan: false, wear: false}
arms:
  - {name: none, robe: false}
  - {name: robe, robe: true}

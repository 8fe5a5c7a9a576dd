# The six rows of the HRNet-MSFA paper's Table 2. Convert whole people with benchmarks/person.yaml first.
version: 1
folds: 1
options: {model: hrnet-msfa, init: none, width: 16, imgsz: 160, batch: 64, epochs: 40}
scores: [pckh, large_pckh, small_pckh, crowded_pckh, extreme_pckh, mpjpe, mse, f1]
arms:
  - {name: HRNet, without: [msfa, distance, angle]}
  - {name: MSFA without attention, without: [attention, distance, angle]}
  - {name: MSFA with one scale, without: [scales, distance, angle]}
  - {name: distance loss, without: [msfa, angle]}
  - {name: angle loss, without: [msfa, distance]}
  - {name: MSFA and both losses}

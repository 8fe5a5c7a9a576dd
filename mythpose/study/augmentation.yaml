# What each effect adds to the classic techniques. The bundled weights have seen them all, and would hide their gain.
version: 1
options: {init: none, robe: false, cyclegan: false, wear: false}
arms:
  - {name: classic}
  - {name: none, without: [classic]}
  - {name: robe, robe: true}
  - {name: CycleGAN, cyclegan: true}
  - {name: wear, wear: true}
  - {name: all, robe: true, cyclegan: true, wear: true}

# Table 4 of the MythPose paper. The bundled weights were trained with all three modules, and would favour them.
version: 1
options: {init: none}
scores: [precision, recall, box_map50, pose_map50, pck, oks]
arms:
  - {name: none, without: [assb, fusion, kal]}
  - {name: ASSB, without: [fusion, kal]}
  - {name: fusion, without: [assb, kal]}
  - {name: KAL, without: [assb, fusion]}
  - {name: ASSB + fusion, without: [kal]}
  - {name: ASSB + KAL, without: [fusion]}
  - {name: fusion + KAL, without: [assb]}
  - {name: all}

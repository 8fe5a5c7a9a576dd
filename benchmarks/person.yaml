# Whole people, with the 14 joints of Leeds Sports Pose. The sigmas are COCO's, and guesses for head_top and neck.
parts:
  - name: person
    head: [head_top, neck]
    joints:
      - {name: head_top, sigma: 0.06, aliases: [head, top_head]}
      - {name: neck, sigma: 0.07, aliases: [upper_neck]}
      - {name: left_shoulder, sigma: 0.079, flip: right_shoulder}
      - {name: right_shoulder, sigma: 0.079, flip: left_shoulder}
      - {name: left_elbow, sigma: 0.072, flip: right_elbow}
      - {name: right_elbow, sigma: 0.072, flip: left_elbow}
      - {name: left_wrist, sigma: 0.062, flip: right_wrist}
      - {name: right_wrist, sigma: 0.062, flip: left_wrist}
      - {name: left_hip, sigma: 0.107, flip: right_hip}
      - {name: right_hip, sigma: 0.107, flip: left_hip}
      - {name: left_knee, sigma: 0.087, flip: right_knee}
      - {name: right_knee, sigma: 0.087, flip: left_knee}
      - {name: left_ankle, sigma: 0.089, flip: right_ankle}
      - {name: right_ankle, sigma: 0.089, flip: left_ankle}
    bones: [
      [head_top, neck], [neck, left_shoulder], [neck, right_shoulder],
      [left_shoulder, left_elbow], [left_elbow, left_wrist], [right_shoulder, right_elbow], [right_elbow, right_wrist],
      [left_shoulder, left_hip], [right_shoulder, right_hip],
      [left_hip, left_knee], [left_knee, left_ankle], [right_hip, right_knee], [right_knee, right_ankle],
    ]

train: [yolo-train.txt, yolo-augmented.txt]
val: images/val
test: images/test
names: {0: head, 1: torso, 2: arm, 3: leg}
kpt_shape: [10, 3]
flip_idx: [1, 0, 2, 3, 4, 5, 6, 7, 8, 9]
kpt_names:
  0: [left_eye, right_eye, nose, neck, shoulder, elbow, wrist, hip, knee, ankle]
  1: [left_eye, right_eye, nose, neck, shoulder, elbow, wrist, hip, knee, ankle]
  2: [left_eye, right_eye, nose, neck, shoulder, elbow, wrist, hip, knee, ankle]
  3: [left_eye, right_eye, nose, neck, shoulder, elbow, wrist, hip, knee, ankle]
kpt_oks_sigmas: [0.08, 0.08, 0.085, 0.11, 0.17, 0.16, 0.135, 0.2, 0.16, 0.165]

"""What a unit of each feature in `costs` adds to the cost of a chain. Written by recipes/fit_linker.py."""

WEIGHTS = {
    "anticlockwise": 3.4,
    "face_off_centre": 25.5,
    "face_scattered": 26.0,
    "long_first_bone": 8.9,
    "long_further_bones": 6.8,
    "missing_joints": 12.2,
    "neck_above_body": 97.1,
    "neck_off_centre": 47.8,
    "neck_off_chin": 3.8,
    "neck_off_chin_level": 23.7,
    "neck_off_top": 35.9,
    "odd_bone_ratio": 4.3,
    "outside_face": 26.0,
    "outside_other_part": 160.0,
    "root_off_body": 9.1,
    "thin_margins": 3.1,
    "uneven_for_this_file": 1.7,
    "uneven_in_computed_box": 10.0,
    "uneven_margins": 8.4,
    "wide_margins": 24.5,
}

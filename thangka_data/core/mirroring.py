"""What each part and joint of a schema becomes in a mirror image."""

from thangka_data.core.names import mirror_twins


def mirror_images(
    joints_by_part: dict[str, list[str]], stated: dict[str, str]
) -> tuple[dict[str, str], dict[str, str]]:
    """By name, for every part and for every joint. Where no `flip` is stated, left and right in the names decide."""
    names = list(dict.fromkeys(name for joints in joints_by_part.values() for name in joints))
    twins = {name: twin for name, twin in mirror_twins(names).items() if stated.get(twin, name) == name}
    joints = {name: stated.get(name, twins.get(name, name)) for name in names}
    parts = {name: name for name in joints_by_part}
    for name, twin in mirror_twins(joints_by_part).items():
        if {joints[joint] for joint in joints_by_part[name]} == set(joints_by_part[twin]):
            parts[name] = twin
    mirrored = {
        name for part, own in joints_by_part.items() for name in own if joints[name] in joints_by_part[parts[part]]
    }
    joints |= {name: name for name in twins if name not in mirrored and name not in stated}  # twins in unrelated parts
    for part, own in joints_by_part.items():
        for name in own:
            if joints.get(joints[name]) != name or joints[name] not in joints_by_part[parts[part]]:
                raise ValueError(f"{name!r} and its 'flip' {joints[name]!r} must name each other, both within {part!r}")
    return parts, joints

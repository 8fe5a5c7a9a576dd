"""Giving each point to its limb."""

from collections import defaultdict

from thangka_data.core.schema import Schema
from thangka_data.errors import Finding, error
from thangka_data.linking.chains import assign
from thangka_data.linking.draft import Point, Region


def link(limbs: list[Region], points: list[Point], schema: Schema) -> list[Finding]:
    """Fill in `joints` on the limbs. A point's candidates are the regions of its part in its group, or in any."""
    regions: dict[tuple[int, int | None], list[Region]] = defaultdict(list)
    for limb in limbs:
        regions[limb.label.position, None].append(limb)
        if limb.group is not None:
            regions[limb.label.position, limb.group].append(limb)
    findings = []
    undecided: dict[int, list[Point]] = defaultdict(list)
    for point in points:
        slot = point.label.position
        part = schema.joints[slot].part
        candidates = regions.get((part, point.group), ())
        if len(candidates) > 1:
            undecided[part].append(point)
        elif not candidates:
            where = "in the file" if point.group is None else f"in group {point.group}"
            message = (
                f"this {point.label.name} has no {schema.part_names[part]} region {where}; draw one, or regroup it"
            )
            findings.append(error("orphan-point", message, point.shape))
        elif (first := candidates[0].joints.setdefault(slot, point))[:3] != point[:3]:
            message = f"one {schema.part_names[part]} has two {point.label.name} points; delete or regroup one"
            findings.append(error("repeated-joint", message, first.shape, point.shape))
        elif len({candidates[0].label.side, point.label.side} - {None}) > 1:
            message = f"a {point.label.side} {point.label.name} is on a limb of the other side; relabel or regroup it"
            findings.append(error("side-conflict", message, candidates[0].shape, point.shape))
    for part, loose in undecided.items():
        groups = {point.group for point in loose}
        for group in [None] if None in groups else sorted(groups, key=str):
            members = [point for point in loose if group is None or point.group == group]
            findings += assign(regions[part, group], members, schema.parts[part], schema)
    return findings

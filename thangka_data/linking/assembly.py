"""From loose shapes to limbs with joints and figures."""

from collections import defaultdict
from itertools import count

from thangka_data.core.schema import Schema
from thangka_data.errors import error, has_error, warning
from thangka_data.linking.boxes import box_round, extent
from thangka_data.linking.chains import labels_agree
from thangka_data.linking.draft import Draft, Point, Region, Skeleton
from thangka_data.linking.figures import number_figures
from thangka_data.linking.labels import Label
from thangka_data.linking.matching import REMEDY
from thangka_data.linking.owners import Holders, closest, eliminate
from thangka_data.linking.pieces import join_pieces, possible_pieces
from thangka_data.linking.points import link
from thangka_data.linking.skeletons import add_people


def assemble(
    draft: Draft, people: list[Region], points: list[Point], skeletons: list[Skeleton], schema: Schema
) -> None:
    """`draft.limbs` are the regions of parts. Where there are any, those of whole `people` are passed over."""
    draft.limbs, people = join_pieces(draft.limbs, points), join_pieces(people, points)
    if skeletons:
        points = points + _place_skeletons(draft, people, points, skeletons, schema)
    if not (draft.limbs or people) and _are_of_people(points, schema):
        people, points = _boxed_people(points, schema)
    unused = [person.shape for person in people if draft.limbs]
    joints = [point for point in points if point.label.meaning == "joint"]
    if people and not draft.limbs:
        add_people(draft, people, points, schema)
    else:
        draft.findings += link(draft.limbs, joints, schema) or possible_pieces(draft.limbs)
        number_figures(draft.limbs, schema)
    if people or len(joints) < len(points):
        placed = {point[:2] for limb in draft.limbs for point in limb.joints.values()}
        unused += [point.shape for point in points if point[:2] not in placed]
    if unused and not has_error(draft.findings):
        draft.findings.append(warning("passed-over", "no limb has a place for these shapes", *sorted(set(unused))))


def _place_skeletons(
    draft: Draft, people: list[Region], points: list[Point], skeletons: list[Skeleton], schema: Schema
) -> list[Point]:
    """Give each to the region without points that holds it, or else a box of its own. Returns the points left loose."""
    regions = list(draft.limbs or people)
    holders = Holders(regions)
    pointed = {(point.group, place.part) for point in points for place in point.label.places if point.group is not None}
    options = [
        closest(
            {
                index: inside
                for index, inside in holders.near(skeleton.points).items()
                if _can_take(regions[index], skeleton)
                and (regions[index].group, regions[index].label.position) not in pointed
            }
        )
        for skeleton in skeletons
    ]
    used_groups = [region.group or 0 for region in regions] + [point.group or 0 for point in points]
    groups = count(max(used_groups, default=0) + 1)
    loose, taken = list[Point](), set[int]()
    for skeleton, own in zip(skeletons, eliminate(options)):
        if len(own) > 1 or own & taken:
            message = f"these points fit the regions in more than one way; {REMEDY}"
            draft.findings.append(error("ambiguous-point", message, skeleton.shape))
            continue
        taken |= own
        holder = regions[own.pop()] if own else None
        if skeleton.label is None:  # a group of their own ties them to the region, or gets them one
            group = next(groups)
            loose += [point._replace(group=group) for point in skeleton.points]
            if holder:
                holder.group = group
            continue
        joints = {point.label.position: point for point in skeleton.points}
        if holder:
            holder.joints = joints
        else:
            box = box_round(skeleton.label.position, joints, schema)
            limb = Region(
                box, skeleton.label, skeleton.shape, skeleton.group, skeleton.figure, joints=joints, derived=True
            )
            draft.limbs.append(limb)
    return loose


def _can_take(region: Region, skeleton: Skeleton) -> bool:
    if skeleton.label is not None:
        first = skeleton.points[0]
        return region.label.position == skeleton.label.position and labels_agree(region, first, shared=False)
    if region.label.meaning == "person":
        return True
    return not region.joints and all(point.label.within(region.label.position) for point in skeleton.points)


def _are_of_people(points: list[Point], schema: Schema) -> bool:
    """Whether they name left and right, and are of several parts."""
    parts = {place.part for point in points for place in point.label.places}
    return bool(schema.person_labels) and len(parts) > 1 and any(point.label.side for point in points)


def _boxed_people(points: list[Point], schema: Schema) -> tuple[list[Region], list[Point]]:
    """A person for each group, or for each number in the labels; and the points, grouped to match."""
    by_person: dict[object, list[Point]] = defaultdict(list)
    for point in points:
        by_person[point.label.number if point.group is None else ("group", point.group)].append(point)
    label = Label("person", schema.person_labels[0])
    people = [Region(extent(own, 1), label, own[0].shape, group) for group, own in enumerate(by_person.values())]
    return people, [point._replace(group=group) for group, own in enumerate(by_person.values()) for point in own]

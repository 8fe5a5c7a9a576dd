"""Painting a deity in a given pose."""

import numpy as np

from textures.brush import Colour, disc, leaf, turn
from textures.library import NAMES
from thangka_data.augment.robe.textures import cloth
from thangka_data.synth.canvas import COVERING, GOLD, INK, ROUND, WHITE, Canvas, mix, pigment, smooth, taper
from thangka_data.synth.pose import Head, Pose

BODY, FIRST_LIMB = 1, 2  # in the instance mask; the limbs count on from there, arms first
_PEACEFUL_SKINS = [
    (228, 178, 78),
    (232, 200, 170),
    (238, 230, 215),
    (214, 160, 90),
    (70, 140, 96),
    (206, 76, 44),
    (50, 84, 160),
]
_WRATHFUL_SKINS = [(36, 56, 120), (34, 70, 130), (180, 48, 36), (50, 100, 170), (220, 160, 50)]
_ALONG = np.linspace(0, 1, 24)
_FACE = smooth(np.array([-0.9 - 1.1j, 0.9 - 1.1j, 1 + 0.2j, 0.6 + 0.95j, 1.05j, -0.6 + 0.95j, -1 + 0.2j]))
_HAT = smooth(np.array([-1.4 - 0.4j, -0.7 - 1.6j, -3j, 0.7 - 1.6j, 1.4 - 0.4j, -0.8j]))


class Painter:
    def __init__(self, canvas: Canvas, pose: Pose, rng: np.random.Generator) -> None:
        self.canvas = canvas
        self.pose = pose
        self.rng = rng
        self.skin = pigment(rng, _WRATHFUL_SKINS if pose.wrathful else _PEACEFUL_SKINS)
        self.shadow = mix(self.skin, (130, 50, 30), rng.uniform(0.05, 0.4))
        self.robed = len(pose.arms) == 2 and rng.random() < (0.15 if pose.wrathful else 0.5)
        self.skirt, self.robe = (
            cloth(None, NAMES[rng.integers(len(NAMES))], abs(canvas.scale) * rng.uniform(0.3, 0.7)) for _ in range(2)
        )

    def paint(self) -> None:
        pose = self.pose
        rng = self.rng
        if rng.random() < 0.6:
            self._scarves()
        if self.robed and rng.random() < 0.6:  # a cloak that hides the figure's outline
            half = np.array([0.2 - 0.08j, 0.55 + 0.05j, 0.8 + 0.7j, 1 + 1.35j, 0.4 + 1.35j]) + rng.normal(0, 0.04, 5)
            self._garment(np.concatenate([half, -half[::-1].conj()]), self.robe)
        for index in range(len(pose.arms) - 2):
            self._arm(index)
        self._torso()
        self._legs()
        for index in range(len(pose.arms) - 2, len(pose.arms)):
            self._arm(index)
        crowned = rng.random() < (0.3 if self.robed else 0.95)
        for head in pose.heads:
            skin = pigment(rng, _PEACEFUL_SKINS) if head.narrow < 1 else self.skin
            self._head(head, skin, crowned)

    def _garment(self, corners: np.ndarray, tile: np.ndarray) -> None:
        self.canvas.clothe(smooth(corners), tile, INK if self.rng.random() < 0.6 else GOLD)

    def _sleeve(self, start: complex, end: complex, radius: float, tile: np.ndarray) -> None:
        self.canvas.clothe(taper(start, end, radius, radius * self.rng.uniform(0.75, 1.15)), tile, INK)
        across = 0.9j * radius * (end - start) / abs(end - start)
        places = self.rng.random((4, 1)) + 0.15 * np.sin(np.pi * _ALONG)
        self.canvas.stroke(start + places * (end - start) + across * (2 * _ALONG - 1), INK)

    def _flesh(self, joints: np.ndarray, radii: np.ndarray, instance: int) -> None:
        for bone in (0, 1):
            self.canvas.fill(taper(*joints[bone : bone + 2], *radii[bone : bone + 2]), self.shadow, instance=instance)
        for bone in (0, 1):
            self.canvas.fill(taper(*joints[bone : bone + 2], *0.8 * radii[bone : bone + 2]), self.skin, outline=False)

    def _scarves(self) -> None:
        colour = pigment(self.rng)
        waves = self.rng.uniform(8, 16)
        phase = self.rng.uniform(0, 6)
        spread = self.rng.uniform(0.2, 0.7)
        line = 0.4 + spread * _ALONG + 1.9j * _ALONG - 0.3j + 0.17 * np.exp(1j * (waves * _ALONG + phase))
        for width, paint in ((0.085, mix(colour, INK, 0.6)), (0.06, colour)):
            self.canvas.stroke(np.stack([line, -line.conj()]), paint, width)

    def _torso(self) -> None:
        canvas = self.canvas
        rng = self.rng
        pose = self.pose
        shoulder = abs(pose.arms[-1, 0].real)
        hips = pose.legs[:, 0].real.mean()
        half = np.array([0.09 - 0.15j, 0.09 - 0.02j, shoulder + 0.1 + 0.01j, shoulder - 0.04 + 0.35j, 0, 0])
        half[4:] = 0.17 * pose.build**1.6 + 0.65j, 0.32 * pose.build**0.5 + 1.05j
        outline = np.concatenate([half, -half[::-1].conj()])
        outline += hips * outline.imag.clip(0)
        canvas.shaded(smooth(outline), self.shadow, self.skin, BODY)
        if self.robed:
            side = rng.choice((-1, 1))
            corners = np.array([0.08 + 0j, shoulder + 0.15 - 0.02j, 0.5 + 1.05j, -0.5 + 1.05j, -0.36 + 0.4j, 0.4j])
            for facing in (side, -side)[: rng.integers(1, 3)]:
                self._garment(facing * corners.real + 1j * corners.imag, self.robe)
            return
        for depth in rng.uniform(0.12, 0.8, 3):
            chain = 0.17 * np.cos(np.pi * _ALONG) * (1 + depth / 2) + 1j * depth * np.sin(np.pi * _ALONG)
            beads = chain[::2] if depth < 0.4 else chain
            canvas.fill(beads[:, None] + 0.018 * ROUND[::3], pigment(rng, [GOLD, GOLD, WHITE]))

    def _legs(self) -> None:
        pose = self.pose
        bare_legged = pose.wrathful and not self.robed
        long_skirt = not bare_legged and self.rng.choice((False, True), p=(0.1, 0.9))
        radii = pose.build * np.array([0.16, 0.11, 0.055])
        for index, (hip, knee, ankle) in enumerate(pose.legs):
            instance = FIRST_LIMB + len(pose.arms) + index
            self._flesh(pose.legs[index], radii, instance)
            self._sleeve(hip, hip + (knee - hip) * (1 if long_skirt else 0.5), 1.15 * radii[0], self.skirt)
            if long_skirt:
                self._sleeve(knee, knee + (ankle - knee) * self.rng.uniform(0.55, 0.85), 1.35 * radii[1], self.skirt)
        for index, (_, knee, ankle) in enumerate(pose.legs):
            shin = (ankle - knee) / abs(ankle - knee)
            toes = shin if abs(shin.real) > 0.85 else shin / 3 + np.sign(knee.real)
            if not self.robed or self.rng.random() < 0.5:
                foot = taper(ankle, ankle + 0.22 * toes, 1.1 * radii[2], 0.04)
                self.canvas.shaded(foot, self.shadow, self.skin, FIRST_LIMB + len(pose.arms) + index)

    def _arm(self, index: int) -> None:
        canvas = self.canvas
        rng = self.rng
        instance = FIRST_LIMB + index
        shoulder, elbow, wrist = joints = self.pose.arms[index]
        slim = 1 if len(self.pose.arms) < 10 else 0.6
        radii = slim * self.pose.build * np.array([0.09, 0.066, 0.042])
        heading = (wrist - elbow) / abs(wrist - elbow)
        self._flesh(joints, radii, instance)
        if self.robed and rng.random() < 0.75:
            self._sleeve(shoulder, elbow, rng.uniform(0.12, 0.18), self.robe)
            self._sleeve(elbow, elbow + 0.4 * (wrist - elbow), rng.uniform(0.11, 0.16), self.robe)
        elif not self.robed:
            armlet = (shoulder + elbow) / 2, elbow - shoulder, radii[0]
            bracelet = wrist, heading, radii[2]
            for place, bone, radius in (armlet, bracelet):
                across = 1j * radius * bone / abs(bone)
                canvas.fill(taper(place - across, place + across, 0.02, 0.02), GOLD)
        hand = canvas.view(wrist, slim * heading * complex(turn(rng.normal(0, 0.08))))
        if rng.random() < 0.5:
            self._hand_held(canvas.view(wrist + 0.14 * heading, slim))
        hand.fill(taper(0.02, 0.1, 0.04, 0.05), self.skin, instance=instance)
        for finger in range(5):
            tip = 0.1 + rng.uniform(0.07, 0.13) * complex(turn((finger - 2) * 0.045))
            hand.fill(taper(0.11 + 0.016j * (finger - 2), tip, 0.014, 0.01), self.skin)

    def _hand_held(self, view: Canvas) -> None:
        """A sword, a wheel, a lotus or a bowl."""
        kind = self.rng.integers(4)
        colour = pigment(self.rng)
        if kind == 0:
            view.shaded(leaf(0.6, 0.06) * turn(self.rng.normal(0.75, 0.1)), colour, WHITE)
        elif kind == 1:
            view.shaded(disc(0.11, 8, 0.2) - 0.1j, GOLD, colour)
        elif kind == 2:
            view.stroke(0.05 * np.sin(7 * _ALONG) - 0.45j * _ALONG, (50, 110, 70), 0.015)
            view.shaded(disc(0.15, 7, 0.3) - 0.5j, colour, WHITE)
        else:
            view.shaded(0.13 * np.exp(1j * np.pi * _ALONG) - 0.14j, colour, INK)

    def _head(self, head: Head, skin: Colour, crowned: bool) -> None:
        view = self.canvas.view(head.centre, head.size)
        rng = self.rng
        wrathful = self.pose.wrathful
        eyes_and_nose = (head.features() - head.centre) / head.size

        def narrowed(points: np.ndarray) -> np.ndarray:
            return head.narrow * points.real + 1j * points.imag

        hair = pigment(rng, [(214, 110, 36), INK] if wrathful else [INK, (30, 44, 100), INK])
        if len(self.pose.heads) < 4:
            view.fill(narrowed(disc(1.25, 9, 0.3) if wrathful else 0.5 * ROUND) - 1.3j, hair)
        view.fill(narrowed(ROUND) * 1.02 - 0.3j, hair)
        view.fill(narrowed(np.array([[-0.97], [0.97]]) + leaf(1.1, 0.14) * 1j - 0.3j), mix(skin, INK, 0.1))
        view.shaded(narrowed(_FACE) * 0.95, mix(skin, (130, 50, 30), 0.15), skin, BODY)
        eyes = eyes_and_nose[:2, None]
        nose = eyes_and_nose[2]
        view.fill(eyes + narrowed(0.19 * ROUND if wrathful else leaf(0.44, rng.uniform(0.1, 0.2)) - 0.22), WHITE)
        view.fill(eyes + 0.055 * ROUND[::2], INK, outline=False)
        brow = 0.5 * _ALONG - 0.25 - 0.12j * np.sin(np.pi * _ALONG) - 0.17j
        view.stroke(eyes + narrowed(brow), hair, 0.08 if wrathful else 0)
        line = mix(skin, INK, 0.6)
        view.stroke(nose + narrowed(np.array([-0.08 - 0.3j, -0.16 + 0.02j, 0.09j, 0.16 + 0.02j])), line)
        mouth = narrowed(leaf(0.9, 0.22) - 0.45 if wrathful else leaf(0.42, 0.16) - 0.21) + nose + 0.34j
        view.fill(mouth, (96, 30, 30) if wrathful else (180, 50, 40))
        if wrathful:  # fangs and a third eye
            view.fill(nose + 0.24j + narrowed(np.array([[-0.28], [0.28]]) + np.array([-0.07, 0.07, 0.28j])), WHITE)
            view.shaded(nose - 0.85j + narrowed(1j * leaf(0.32, 0.25)), WHITE, INK)
        if crowned:
            for place in (-0.8, 0.8, -0.42, 0.42, 0):
                petal = 0.2 * ROUND + 0.2 if wrathful else leaf(rng.uniform(0.7, 0.9) - abs(place) / 4, 0.28)
                petal = narrowed(place - 0.72j + petal * turn(0.75 + place / 14))
                view.shaded(petal, WHITE if wrathful else GOLD, pigment(rng))
        elif not wrathful and rng.random() < 0.5:
            view.shaded(narrowed(_HAT), pigment(rng), GOLD, COVERING)

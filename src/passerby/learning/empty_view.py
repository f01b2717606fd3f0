"""The view with nobody in it, and what differs from it in each shot."""

from collections.abc import Callable, Sequence

import cv2
import numpy as np

from passerby.geometry.boxes import NO_BOXES, Array
from passerby.learning.footage import Footage, Shot, aligned_planes, plane_sizes, spread
from passerby.scene.picture import Picture, halve
from passerby.tracking.foreground import fill_boxes

MEDIAN_SHOTS, MIN_CLEAR_SHOTS = 61, 6
MAX_MASK_PIXELS = 520_000
MOTION_SECONDS = 1.0
CONTRAST_SHARE = 0.27  # of the view's spread of brightness: what a foreground pixel differs by, at least
NOISE_MULTIPLE = 6  # of the median difference
MIN_THRESHOLD = 3  # grey levels
SMOOTHINGS, MAX_NOISE_SHARE = (1, 3, 7), 2.0  # sides of a blur, and the noise that calls for the next
OWN_LIGHT_SHARE = 0.25  # a run whose own empty view differs in more of the picture was taken in other light


def median_view(shots: Sequence[Shot], covered: Callable[[Shot], Array] | None = None) -> Picture:
    """Each pixel's median, over the shots in which it is clear of the mask `covered`, if there are a few."""
    shots = spread(shots, MEDIAN_SHOTS)
    like = shots[0].picture
    masks = [covered(shot) for shot in shots] if covered else []
    planes = []
    for number, size in enumerate(plane_sizes(like)):
        stack = np.stack([shot.picture.resampled(number, size) for shot in shots], -1).astype(np.uint16)
        for index, mask in enumerate(masks):
            stack[..., index] += cv2.resize(mask, size) * np.uint16(256)
        stack.sort()
        clear = (stack < 256).sum(-1, keepdims=True)
        middle = np.where(clear >= MIN_CLEAR_SHOTS, clear, len(shots) + clear) // 2
        planes.append(np.take_along_axis(stack, middle, -1)[..., 0].astype(np.uint8))
    return Picture(planes, like.size)


def painted_out(picture: Picture, people: Array) -> Picture:
    """The picture with `people` replaced by what surrounds them."""
    planes = [plane.copy() for plane in picture.planes]
    for plane in planes if len(people) else ():
        hole = fill_boxes(np.zeros_like(plane), people, picture.size, 1, grow=1.15)
        # Inpainting is slow on large holes, and its detail is made up anyway.
        small = [cv2.resize(a, None, fx=(f := min(1, 400 / max(a.shape))), fy=f) for a in (plane, hole)]
        filled = cv2.inpaint(small[0], cv2.dilate(small[1], None), 3, cv2.INPAINT_TELEA)
        cv2.copyTo(cv2.resize(filled, plane.shape[::-1]), hole, plane)
    return Picture(planes, picture.size)


class Subtraction:
    """The oracle's background subtraction. Having all the footage at hand, it compares with the median."""

    def __init__(self, footage: Footage, empty: Picture) -> None:
        planes = list(empty.planes)
        while planes[0].size > MAX_MASK_PIXELS:
            planes = [halve(plane) for plane in planes]
        self._small = Picture(planes, empty.size)
        contrast = CONTRAST_SHARE * planes[0].std()
        for smoothing in SMOOTHINGS:  # at night, a person differs by less than one pixel's noise
            self._smoothing = smoothing
            differences = (self._difference(shot.picture, self._small) for shot in spread(footage.shots, 9))
            noise = NOISE_MULTIPLE * min(map(np.median, differences))
            if noise <= MAX_NOISE_SHARE * contrast:
                break
        self.threshold = max(contrast, noise, MIN_THRESHOLD)
        self._moment_away = {
            shot: min(
                run, key=lambda other: (other is shot, abs(abs(other.time - shot.time) - MOTION_SECONDS))
            )
            for run in footage.runs
            for shot in run
        }
        self._packed: dict[tuple[Shot, Picture], Array] = {}
        self._views = [self._view_of(run, empty) for run in footage.runs]

    def background(self, shot: Shot) -> Picture:
        return self._views[shot.run]

    def mask(self, shot: Shot) -> Array:
        """uint8, 1 where the shot differs from the empty view."""
        return self._differs(shot, self.background(shot), self.threshold)

    def motion(self, shot: Shot) -> Array:
        """uint8, 1 where the shot differs from one a moment away. Light and furniture do not move so."""
        return self._differs(shot, self._moment_away[shot].picture, 0.7 * self.threshold)

    def covered(self, shot: Shot, people: Array = NO_BOXES) -> Array:
        """uint8, 1 on `people` and on whatever moves: in a crowd, only the floor keeps still."""
        motion = self.motion(shot)
        side = max(motion.shape) // 40 | 1
        near = cv2.morphologyEx(cv2.dilate(motion, None), cv2.MORPH_CLOSE, np.ones((side, side), np.uint8))
        return fill_boxes(near, people, self._small.size, 1, grow=1.25)

    def _differs(self, shot: Shot, other: Picture, threshold: float) -> Array:
        if (shot, other) not in self._packed:
            mask = (self._difference(shot.picture, other) > threshold).view(np.uint8)
            self._packed[shot, other] = np.packbits(cv2.medianBlur(mask, 3), axis=1)
        return np.unpackbits(self._packed[shot, other], axis=1, count=self._small.planes[0].shape[1])

    def _view_of(self, run: list[Shot], empty: Picture) -> Picture:
        changed = (
            np.min([self._difference(shot.picture, empty) for shot in spread(run, 5)], 0) > self.threshold
        )
        return median_view(run) if changed.mean() > OWN_LIGHT_SHARE and len(run) > 10 else empty

    def _difference(self, picture: Picture, empty: Picture) -> Array:
        ours, theirs = (
            [cv2.blur(plane, (self._smoothing,) * 2) for plane in aligned_planes(each, self._small)]
            for each in (picture, empty)
        )
        y, u, v = map(cv2.absdiff, ours, theirs)
        return cv2.max(y, cv2.resize(cv2.add(u, v), y.shape[::-1]))

"""Moving blobs of foreground, whose shapes tell how people stand before anyone has been detected."""

import cv2
import numpy as np

from passerby.geometry.boxes import HEIGHT, WIDTH, Array
from passerby.learning.empty_view import Subtraction
from passerby.learning.footage import Footage, Shot, spread

BLOB_SHOTS = 240
MIN_ELONGATION = 1.8
MIN_BLOB_LENGTH = 12  # pixels of the mask
MIN_BLOB_MOTION = 0.3  # of its area


def find_blobs(footage: Footage, subtraction: Subtraction) -> tuple[list[Shot], Array]:
    """The blobs of a sample of the footage."""
    return blobs_in(spread([shot for shot in footage.shots if shot.moving], BLOB_SHOTS), subtraction)


def is_long(blobs: Array) -> Array:
    """Whether each has an axis that can be measured."""
    return blobs[:, HEIGHT] > MIN_ELONGATION * blobs[:, WIDTH]


def blobs_in(sample: list[Shot], subtraction: Subtraction) -> tuple[list[Shot], Array]:
    """Moving foreground blobs that lie wholly in view, as oriented boxes, and the shot of each."""
    shots, blobs = [], []
    for shot in sample:
        mask = cv2.morphologyEx(subtraction.mask(shot), cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8))
        motion = subtraction.motion(shot)
        zoom = shot.picture.size[0] / mask.shape[1]
        for contour in cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
            x, y, width, height = cv2.boundingRect(contour)
            cut_off = min(x, y) == 0 or x + width == mask.shape[1] or y + height == mask.shape[0]
            if cut_off or max(width, height) < MIN_BLOB_LENGTH or (m := cv2.moments(contour))["m00"] < 20:
                continue
            if np.count_nonzero(motion[y : y + height, x : x + width]) < MIN_BLOB_MOTION * m["m00"]:
                continue
            (narrow, long), axes = np.linalg.eigh([[m["mu20"], m["mu11"]], [m["mu11"], m["mu02"]]])
            # Tape, cables and the edges of shaking things are thinner than any person.
            if long < 7**2 * narrow:
                length = np.ptp(contour[:, 0] @ axes[:, 1]) + 1
                centre = m["m10"] / m["m00"] + 0.5, m["m01"] / m["m00"] + 0.5
                width = length * (narrow / long) ** 0.5
                blobs.append([*np.multiply([*centre, width, length], zoom), *axes[:, 1]])
                shots.append(shot)
    return shots, np.array(blobs).reshape(-1, 6)

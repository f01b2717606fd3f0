"""Films made from the example clip: real pictures, altered, given fresh sensor noise and encoded again."""

from fractions import Fraction
from functools import cache
from itertools import islice
from pathlib import Path

import av
import cv2
import numpy as np
from conftest import EXAMPLE

from passerby.evaluation import Labels, compare, measure, read_labels

RATE = 7
SIZE = 512, 384  # not the size that the scene was learned at
ZOOM = SIZE[0] / 768
FRAMES = 200
# The first 200 frames, model-labelled: `passerby track --detector generic`.
REFERENCE = Path(__file__).parent / "data" / "walkway.txt"


@cache
def real_frames():
    with av.open(EXAMPLE) as video:
        frames = islice(video.decode(video=0), FRAMES)
        return [cv2.resize(f.to_ndarray(format="bgr24"), SIZE, interpolation=cv2.INTER_AREA) for f in frames]


@cache
def reference_rows():
    """Frame from 0, id, left, top, right, bottom, at `SIZE`."""
    rows = np.loadtxt(REFERENCE, delimiter=",")
    corner = rows[:, 2:4] - 1
    return np.column_stack([rows[:, 0] - 1, rows[:, 1], corner * ZOOM, (corner + rows[:, 4:6]) * ZOOM])


@cache
def empty_frames():
    """Real frames with their people removed; the tape still flutters and the light still drifts."""
    frames = real_frames()
    with av.open(EXAMPLE) as video:
        spread = [
            cv2.resize(f.to_ndarray(format="bgr24"), SIZE) for f in islice(video.decode(video=0), 0, None, 13)
        ]
    median = np.median(spread, axis=0).astype(np.uint8)
    emptied = []
    for frame in frames[::5]:
        blobs = cv2.morphologyEx(_differs(frame, median), cv2.MORPH_OPEN, np.ones((2, 2)))
        emptied.append(np.where(cv2.dilate(blobs, np.ones((15, 11)))[..., None] > 0, median, frame))
    return emptied


def empty_frame(number):
    return empty_frames()[number % len(empty_frames())].copy()


@cache
def lone_walk():
    """The longest stretch in which someone walks clear of the others: their boxes, by frame."""
    rows, best = reference_rows(), {}
    for identity in np.unique(rows[:, 1]):
        stretch = {}
        for frame, _, *box in rows[rows[:, 1] == identity]:
            others = rows[(rows[:, 0] == frame) & (rows[:, 1] != identity), 2:]
            touching = ((others[:, :2] < box[2:]) & (others[:, 2:] > box[:2])).all(1).any()
            clear = not touching and box[0] > 5 and box[2] < SIZE[0] - 5 and box[3] - box[1] > 40
            stretch = stretch | {int(frame): np.round(box).astype(int)} if clear else {}
            best = max(best, stretch, key=_travel)
    return best


def _travel(stretch):
    return np.ptp([box[0] for box in stretch.values()]) if stretch else 0


def with_walker(frame, source):
    """Puts the lone walker, as they were in frame `source`, into `frame`."""
    left, top, right, bottom = lone_walk()[source] + (-2, -2, 2, 2)
    frame[top:bottom, left:right] = real_frames()[source][top:bottom, left:right]
    return frame


def _differs(a, b):
    return (cv2.absdiff(a, b).max(2) > 25).astype(np.uint8)


def film(path, pictures, times=None, noise=2.0, rate=RATE):
    """Encodes `pictures`, by default at the example's rate."""
    rng = np.random.default_rng(0)
    grain = rng.normal(0, noise, (2 * SIZE[1], 2 * SIZE[0], 1)).repeat(3, 2).astype(np.float32)
    with av.open(path, "w") as out:
        stream = out.add_stream(
            "libx264", rate, {"crf": "21", "preset": "ultrafast"}, width=SIZE[0], height=SIZE[1]
        )
        for number, picture in enumerate(pictures):
            x, y = rng.integers(SIZE)
            noisy = cv2.add(picture, grain[y : y + SIZE[1], x : x + SIZE[0]], dtype=cv2.CV_8U)
            frame = av.VideoFrame.from_ndarray(noisy, "bgr24")
            frame.pts, frame.time_base = (
                number if times is None else round(times[number] * rate),
                Fraction(1, rate),
            )
            out.mux(stream.encode(frame))
        out.mux(stream.encode())
    return path


def in_between(frames, moments):
    """Pictures at fractional frame numbers, each its nearest frame moved along the optical flow."""
    flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
    grid = np.indices(SIZE).T.astype(np.float32)

    @cache
    def towards(start, end):
        return flow.calc(*(cv2.cvtColor(frames[n], cv2.COLOR_BGR2GRAY) for n in (start, end)), None)

    for moment in moments:
        nearest = round(moment)
        step = towards(nearest, nearest + int(np.sign(moment - nearest))) * float(abs(moment - nearest))
        yield cv2.remap(frames[nearest], grid - step, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def figures(tracks, truth=None):
    """HOTA and the rest, against other tracks or else the reference."""
    labels = read_labels(REFERENCE) if truth is None else Labels.from_people(truth)
    return measure(compare(labels, Labels.from_people(tracks))).figures()


def all_ids(tracks):
    return {identity for people in tracks for identity in people.ids.tolist()}

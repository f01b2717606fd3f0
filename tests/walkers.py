"""Scripted results and small videos, for testing outputs without a tracker."""

from dataclasses import replace
from types import SimpleNamespace

import av
import numpy as np

from passerby import Counter, Zones
from passerby.files import close_all
from passerby.geometry import boxes
from passerby.jobs.outputs import open_outputs
from passerby.people import People
from passerby.pipeline import PictureSink
from passerby.video import Frame


def people_at(frame, centres=(), *, ids=None, degrees=0.0, height=60.0, rate=10, **when):
    """People who lean clockwise by `degrees`, with ids from 1 unless given."""
    up = np.sin(np.radians(degrees)), -np.cos(np.radians(degrees))
    oriented = np.array([[x, y, 0.4 * height, height, *up] for x, y in centres]).reshape(-1, 6)
    return People(
        frame=frame,
        time=when.pop("time", frame / rate),
        ids=np.array(range(1, len(centres) + 1) if ids is None else ids, int),
        xyxy=boxes.xyxy(oriented),
        corners=boxes.corners(oriented),
        feet=boxes.feet(oriented),
        scores=np.full(len(centres), 0.875),
        **when,
    )


def described(size=(320, 240), *, live=False):
    """As much of a `Video` as outputs ask about."""
    return SimpleNamespace(size=size, stored_size=size, live=live, rate=10.0, name="door.mp4")


def feed(outputs, results, picture, counter=None):
    for people in results:
        people = replace(people, size=picture.shape[1::-1])
        if counter:
            counter.update(people)
        for output in outputs:
            if isinstance(output, PictureSink):
                output.draw(people, Frame.from_bgr(picture.copy(), people.frame, people.time))
            else:
                output.write(people)


def write_all(paths, results, picture=None, *, live=False, complete=True, zones=None, **options):
    picture = np.full((240, 320, 3), 90, np.uint8) if picture is None else picture
    counter = Counter(zones or Zones(), "auto")
    outputs = open_outputs(paths, described(picture.shape[1::-1], live=live), counter, **options)
    feed(outputs, results, picture, counter)
    counter.finish()
    close_all(outputs, complete=complete)


def decode(path):
    """The times and BGR pictures in a video file."""
    with av.open(str(path)) as container:
        frames = [(frame.time, frame.to_ndarray(format="bgr24")) for frame in container.decode(video=0)]
    return [time for time, _ in frames], [picture for _, picture in frames]

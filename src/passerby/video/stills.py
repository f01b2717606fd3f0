"""Single frames from all over a recording, without decoding what lies between."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from pathlib import Path

from passerby.errors import InputError
from passerby.video.frame import Frame
from passerby.video.timeline import open_recording, timed
from passerby.video.video import Video

MIN_JUMP = 32  # frames; a decoder has read some way ahead, so a shorter way is decoded and not jumped


def frames_at(videos: Sequence[Path], times: Sequence[float], fps: float | None) -> Iterator[Frame]:
    """The frame at each of the rising `times`. Several videos are one timeline, read from its start."""
    if not times:
        return
    with Video(videos, fps=fps) as video:
        slack = 0.5 / video.rate
        frames = iter(video) if len(videos) > 1 else _skipping(videos[0], times, fps)
        frame: Frame | None = next(frames, None)
        for time in times:
            while frame and frame.time < time - slack:
                frame = next(frames, None)
            if not frame:
                raise InputError(f"{videos[-1]} ends before its tracks do. Is it the video that was tracked?")
            yield frame


def _skipping(path: Path, times: Sequence[float], fps: float | None) -> Iterator[Frame]:
    """The frames from the last key frame before each of `times`, up to it."""
    recording = open_recording(path, fps)
    points, slack = recording.index()[1], 0.5 / recording.rate
    with recording.open(threads=False) as reader:
        pictures, number, reached = timed(reader.pictures(), recording), 0, -1.0
        for time in times:
            nearest = bisect_right(points, time, key=lambda point: point.time) - 1
            if nearest >= 0 and (point := points[nearest]).number > number + MIN_JUMP:
                pictures, number = timed(reader.pictures(point), recording, point.time), point.number
            while reached < time - slack and (taken := next(pictures, None)):
                picture, reached, *_ = taken
                yield Frame(picture, recording.display, number, reached)
                number += 1

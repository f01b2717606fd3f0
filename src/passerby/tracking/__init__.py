"""From frames to people with ids."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any

from passerby.errors import InputError
from passerby.people import People
from passerby.scene import Scene
from passerby.tracking.hindsight import with_hindsight
from passerby.tracking.tracker import Tracker
from passerby.video import Source, Video

__all__ = ["Tracker", "follow", "track"]

DEFAULT_HINDSIGHT, MOST_HINDSIGHT = 3.0, 10.0


def track(
    sources: Source | Sequence[Source],
    scene: Scene,
    *,
    fps: float | None = None,
    start: datetime | None = None,
    hindsight: float | None = None,
    **tracker_options: Any,
) -> Iterator[People]:
    """Yields the people in each frame, as the video is read.

    Args:
        sources: A file, image folder, stream URL or webcam; several files are one timeline.
        scene: What `learn` found out about the camera.
        fps: The frame rate, for sources with no usable times.
        start: The time of day of the first frame.
        hindsight: Seconds that results trail the decoder, which is the longest occlusion that gets boxes.
            By default 3 for files, and 0 for live sources.
        tracker_options: As for `Tracker`.
    """
    tracker = Tracker(scene, **tracker_options)
    return _closing(Video(sources, fps=fps, start=start), tracker, hindsight)


def _closing(video: Video, tracker: Tracker, hindsight: float | None) -> Iterator[People]:
    try:
        yield from follow(video, tracker, hindsight=hindsight)
    finally:
        video.close()


def follow(video: Video, tracker: Tracker, *, hindsight: float | None = None) -> Iterator[People]:
    """`track`, for callers who hold the video and the tracker."""
    if hindsight is None:
        hindsight = 0 if video.live else DEFAULT_HINDSIGHT
    if not 0 <= hindsight <= MOST_HINDSIGHT:
        raise InputError(f"Hindsight must be from 0 to {MOST_HINDSIGHT:.0f} seconds, not {hindsight}.")
    return _checked(
        with_hindsight(video, tracker, hindsight) if hindsight else map(tracker.step, video), tracker
    )


def _checked(results: Iterator[People], tracker: Tracker) -> Iterator[People]:
    yield from results
    tracker.finish()

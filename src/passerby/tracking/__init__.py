"""From frames to people with ids."""

from collections.abc import Iterator

from passerby.people import People
from passerby.settings import DEFAULT_HINDSIGHT, Hindsight, check
from passerby.tracking.hindsight import with_hindsight
from passerby.tracking.tracker import Tracker
from passerby.video import Video

__all__ = ["Tracker", "follow"]


def follow(video: Video, tracker: Tracker, *, hindsight: float | None = None) -> Iterator[People]:
    """`track`, for callers who hold the video and the tracker."""
    if hindsight is None:
        hindsight = 0 if video.live else DEFAULT_HINDSIGHT
    check(hindsight, Hindsight, "Hindsight")
    yield from with_hindsight(video, tracker, hindsight) if hindsight else map(tracker.step, video)
    tracker.finish()

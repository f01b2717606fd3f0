"""From frames to people with ids."""

from collections.abc import Callable, Iterable, Iterator

from passerby.errors import SourceError
from passerby.people import People
from passerby.settings import DEFAULT_HINDSIGHT, Hindsight, check
from passerby.tracking.hindsight import Delay
from passerby.tracking.tracker import Tracker
from passerby.video import Frame, Video

__all__ = ["Tracker", "follow"]

OnFrame = Callable[[Frame], object]


def follow(
    video: Video | Iterable[Frame],
    tracker: Tracker,
    *,
    hindsight: float | None = None,
    on_frame: OnFrame | None = None,
) -> Iterator[People]:
    """`track`, for callers who hold the video and the tracker.

    Results that are held back come out as soon as a live source stalls or is closed.

    Args:
        on_frame: Gets each frame as soon as it is tracked, while `tracker.people()` tells who is in it.
    """
    live = isinstance(video, Video) and video.live
    if hindsight is None:
        hindsight = 0 if live else DEFAULT_HINDSIGHT
    if check(hindsight, Hindsight, "Hindsight"):
        frames = video.with_stalls() if isinstance(video, Video) else video
        yield from _with_hindsight(frames, tracker, hindsight, on_frame)
    else:
        for frame in video:
            people = tracker.step(frame)
            if on_frame:
                on_frame(frame)
            yield people
    if not live:
        tracker.finish()


def _with_hindsight(
    frames: Iterable[Frame | None], tracker: Tracker, seconds: float, on_frame: OnFrame | None
) -> Iterator[People]:
    delay = Delay(tracker, seconds)
    try:
        for frame in frames:
            if frame is None:
                yield from delay.flush()
                continue
            finished = delay.step(frame)
            if on_frame:
                on_frame(frame)
            yield from finished
    except SourceError:
        yield from delay.flush()  # the frames before it still get their results
        raise
    yield from delay.flush()

"""The one loop from a source to its sinks. `track`, `batch`, `watch` and Python all run through it.

video -> tracker -> counter -> sinks
"""

import math
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from itertools import repeat
from threading import Event
from typing import Any, Protocol, runtime_checkable

from passerby.analytics import Counter, Zones
from passerby.files import Closable, PathName, close_all, only_a_part
from passerby.formats.appending import Continuation, Ending
from passerby.people import People
from passerby.scene import Scene
from passerby.settings import DEFAULT_HINDSIGHT
from passerby.tracking import Tracker, follow
from passerby.video import Frame, Source, Video

GLANCE_SECONDS = 0.15  # between looks at who is there now, unless every picture is drawn


class Sink(Closable, Protocol):
    """Takes every frame's people in order, after the counter has, and is then closed once."""

    def write(self, people: People) -> None: ...


@runtime_checkable
class PictureSink(Closable, Protocol):
    """A sink that needs the pictures too. A file's are decoded again; live ones come without hindsight."""

    def draw(self, people: People, frame: Frame, *, tracked: bool = True) -> None:
        """A frame is not `tracked` while the view is in doubt, which begins before it is `blind`."""


class Pipeline:
    """One camera's tracker, and the one counter that all its sinks read.

    Counts and tracks wait for hindsight, live too. Who is there now, and live pictures, do not.

    Args:
        zones: What to count, which areas to ignore, and what was measured.
        every: As for `Counter`.
        hindsight: As for `track`.
        tracker_options: As for `Tracker`.

    Attributes:
        frames: How many have gone to the counter so far.
        cut_short: Whether a recording was stopped before its end.
        present: Who is in live video now, and `tracked` how many of its frames have been tracked.
        presence: Is given those, for the occupancy of zones. Its counts are not to be used.
    """

    def __init__(
        self,
        scene: Scene,
        zones: Zones | None = None,
        *,
        every: str | float | None = None,
        hindsight: float = DEFAULT_HINDSIGHT,
        **tracker_options: Any,
    ) -> None:
        zones = zones or Zones()
        self.tracker = Tracker(zones.measured(scene), ignore=zones.ignored(), **tracker_options)
        self.counter, self.presence = Counter(zones, every), Counter(zones)
        self.present: People | None = None
        self.frames = self.tracked = 0
        self.cut_short = False
        self._hindsight = hindsight

    def run(
        self,
        video: Video,
        sinks: Sequence[Sink | PictureSink],
        *,
        after: Sequence[Ending] = (),
        stop: Event | None = None,
        glance: Callable[[People, Frame], None] | None = None,
    ) -> None:
        """Gives every frame's people to the counter and the sinks, and closes the sinks whatever happens.

        They are finished when the video ends or `stop` is set, but part of a recording stays `NAME.partial`.
        Then, after an exception, and without a single frame, earlier results stay as they were.

        Args:
            after: Where earlier runs end that the sinks add to. Frames and ids follow on from those.
            glance: Gets `present` and its frame several times a second, after `presence` has.
        """
        pictured = [sink for sink in sinks if isinstance(sink, PictureSink)]
        plain = [sink for sink in sinks if not isinstance(sink, PictureSink)]
        renumber, renumber_present = (Continuation(after) if after else lambda same: same for _ in range(2))

        untracked: set[float] = set()  # the times of frames that are yet to be drawn
        due = -math.inf

        def draw(people: People, frame: Frame) -> None:
            for sink in pictured:
                sink.draw(people, frame, tracked=frame.time not in untracked)
            untracked.discard(frame.time)

        def on_frame(frame: Frame) -> None:
            nonlocal due
            if pictured and self.tracker.sight.since < math.inf:
                untracked.add(frame.time)
            if not video.live:
                return
            self.tracked += 1
            if pictured or frame.time >= due or frame.gap:
                due = frame.time + GLANCE_SECONDS
                self.presence.update(present := renumber_present(self.tracker.people()))
                self.present = present
                if glance:
                    glance(present, frame)
                draw(present, frame)

        results = follow(video, self.tracker, hindsight=self._hindsight, on_frame=on_frame)
        # Results trail the decoder by seconds. A `SharedVideo` holds their pictures; others decode again.
        pictures = video if pictured and not video.live else repeat(None)
        complete = False
        try:
            for people, frame in zip(map(renumber, results), pictures, strict=False):
                self.counter.update(people)
                for sink in plain:
                    sink.write(people)
                if frame:
                    draw(people, frame)
                self.frames += 1
                if stop and stop.is_set():
                    if not video.live:
                        break
                    video.close()  # what hindsight holds back still comes
            complete = self.frames > 0
        finally:
            self.counter.finish()
            self.cut_short = bool(stop and stop.is_set()) and not video.live
            with only_a_part(self.cut_short):
                close_all(sinks, complete=complete)


def track(
    sources: Source | Sequence[Source],
    scene: Scene | PathName,
    *,
    fps: float | None = None,
    start: datetime | str | None = None,
    hindsight: float | None = None,
    **tracker_options: Any,
) -> Iterator[People]:
    """Yields the people in each frame, as the video is read.

    Args:
        sources: A file, image folder, stream URL or webcam; several files are one timeline.
        scene: What `learn` found out about the camera, or its file.
        fps: The frame rate, for sources with no usable times.
        start: The time of day of the first frame.
        hindsight: Seconds that results trail the decoder, which is the longest occlusion that gets boxes.
            By default 3 for files, and 0 for live sources. Counts are better with 3.
        tracker_options: As for `Tracker`.
    """
    tracker = Tracker(scene, **tracker_options)
    return _closing(Video(sources, fps=fps, start=start), tracker, hindsight)


def _closing(video: Video, tracker: Tracker, hindsight: float | None) -> Iterator[People]:
    with video:
        yield from follow(video, tracker, hindsight=hindsight)

"""The one loop from a source to its sinks. `track`, `batch`, `watch` and Python all run through it.

video -> tracker -> counter -> sinks
"""

from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from datetime import datetime
from threading import Event
from typing import Any, Protocol, runtime_checkable

from passerby.analytics import Counter, Summary, Zones
from passerby.errors import InputError
from passerby.files import Closable, PathName, close_all, only_a_part
from passerby.people import People
from passerby.scene import Scene
from passerby.tracking import Tracker, follow
from passerby.video import Frame, Source, Video


class Sink(Closable, Protocol):
    """Takes every frame's people in order, after the counter has, and is then closed once."""

    def write(self, people: People) -> None: ...


@runtime_checkable
class PictureSink(Closable, Protocol):
    """A sink that needs the pictures too. For files, these cost a second pass of the decoder."""

    def draw(self, people: People, frame: Frame) -> None: ...


class Pipeline:
    """One camera's tracker, and the one counter that all its sinks read.

    Args:
        zones: What to count, and which areas to ignore.
        every: As for `Counter`, and so is `totals`.
        hindsight: As for `track`.
        tracker_options: As for `Tracker`.

    Attributes:
        frames: How many have gone to the sinks so far.
        cut_short: Whether a recording was stopped before its end.
    """

    def __init__(
        self,
        scene: Scene,
        zones: Zones | None = None,
        *,
        every: str | float | None = None,
        totals: Summary | None = None,
        hindsight: float | None = None,
        **tracker_options: Any,
    ) -> None:
        zones = zones or Zones()
        self.tracker = Tracker(scene, ignore=zones.ignored(), **tracker_options)
        self.counter = Counter(zones, every, totals)
        self.frames = 0
        self.cut_short = False
        self._hindsight = hindsight

    def run(
        self,
        video: Video,
        sinks: Sequence[Sink | PictureSink],
        *,
        renumber: Callable[[People], People] | None = None,
        stop: Event | None = None,
    ) -> None:
        """Gives every frame's people to the counter and the sinks, and closes the sinks whatever happens.

        They are finished when the video ends or `stop` is set, but part of a recording stays `NAME.partial`.
        Then, after an exception, and without a single frame, earlier results stay as they were.

        Args:
            renumber: Makes frames and ids follow those of an earlier run that the sinks add to.
        """
        pictured = [sink for sink in sinks if isinstance(sink, PictureSink)]
        plain = [sink for sink in sinks if not isinstance(sink, PictureSink)]
        complete = False
        try:
            with closing(self._results(video, with_frames=bool(pictured))) as results:
                for people, frame in results:
                    if renumber:
                        people = renumber(people)
                    self.counter.update(people)
                    for sink in plain:
                        sink.write(people)
                    if frame:
                        for picture_sink in pictured:
                            picture_sink.draw(people, frame)
                    self.frames += 1
                    if stop and stop.is_set():
                        break
            complete = self.frames > 0
        finally:
            self.counter.finish()
            self.cut_short = bool(stop and stop.is_set()) and not video.live
            with only_a_part(self.cut_short):
                close_all(sinks, complete=complete)

    def _results(self, video: Video, with_frames: bool) -> Generator[tuple[People, Frame | None]]:
        if not with_frames:
            for people in follow(video, self.tracker, hindsight=self._hindsight):
                yield people, None
        elif not video.live:
            # Results trail the decoder by seconds. Decoding again is cheaper than holding that many pictures.
            yield from zip(follow(video, self.tracker, hindsight=self._hindsight), video, strict=False)
        elif self._hindsight:
            raise InputError("Live video cannot be read twice, so it cannot be annotated with hindsight.")
        else:
            for frame in video:
                yield self.tracker.step(frame), frame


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
            By default 3 for files, and 0 for live sources.
        tracker_options: As for `Tracker`.
    """
    tracker = Tracker(scene, **tracker_options)
    return _closing(Video(sources, fps=fps, start=start), tracker, hindsight)


def _closing(video: Video, tracker: Tracker, hindsight: float | None) -> Iterator[People]:
    with video:
        yield from follow(video, tracker, hindsight=hindsight)


def zones_from(zones: Zones | PathName | None) -> Zones:
    return zones if isinstance(zones, Zones) else Zones.load(zones) if zones else Zones()

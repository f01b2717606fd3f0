"""Runs a video through a tracker into outputs."""

from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import dataclass
from threading import Event

from passerby.errors import InputError
from passerby.outputs.appending import Continuation
from passerby.outputs.base import Output, PictureOutput, close_all
from passerby.outputs.text import TextOutput
from passerby.people import People
from passerby.tracking import Tracker, follow
from passerby.video import Frame, Video


@dataclass(frozen=True)
class Summary:
    """Attributes:
    frames: How many frames were written.
    seconds: The time of the last of them.
    tracks: How many ids were given out.
    """

    frames: int
    seconds: float
    tracks: int


def run(
    video: Video,
    tracker: Tracker,
    outputs: Sequence[Output | PictureOutput],
    *,
    hindsight: float | None = None,
    stop: Event | None = None,
) -> Summary:
    """Gives every frame's people to every output, and closes the outputs whatever happens.

    They are finished when the video ends, is closed, or `stop` is set. After an exception, or without a
    single frame, earlier results stay as they were.
    """
    pictured = [output for output in outputs if isinstance(output, PictureOutput)]
    plain = [output for output in outputs if not isinstance(output, PictureOutput)]
    endings = [output.ending for output in outputs if isinstance(output, TextOutput) and output.ending]
    renumber = Continuation(endings) if endings else None
    frames, seconds, tracks = 0, 0.0, 0
    try:
        with closing(_results(video, tracker, hindsight, with_frames=bool(pictured))) as results:
            for people, frame in results:
                frames, seconds, tracks = frames + 1, people.time, max([tracks, *people.ids.tolist()])
                if renumber:
                    people = renumber(people)
                for output in plain:
                    output.write(people)
                if frame:
                    for picture_output in pictured:
                        picture_output.write(people, frame)
                if stop and stop.is_set():
                    break
    except BaseException:
        close_all(outputs, complete=False)
        raise
    close_all(outputs, complete=frames > 0)
    return Summary(frames, seconds, tracks)


def _results(
    video: Video, tracker: Tracker, hindsight: float | None, *, with_frames: bool
) -> Generator[tuple[People, Frame | None], None, None]:
    if not with_frames:
        for people in follow(video, tracker, hindsight=hindsight):
            yield people, None
    elif not video.live:
        # Results trail the decoder by seconds. Decoding again is cheaper than holding that many pictures.
        yield from zip(follow(video, tracker, hindsight=hindsight), video, strict=False)
    elif hindsight:
        raise InputError("Live video cannot be read twice, so it cannot be annotated with hindsight.")
    else:
        for frame in video:
            yield tracker.step(frame), frame

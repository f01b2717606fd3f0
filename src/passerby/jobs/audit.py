"""Makes the page on which counts are checked against the video."""

from bisect import bisect_left
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

from passerby.analytics import Counter, Zones
from passerby.counting import replay
from passerby.errors import InputError
from passerby.evaluation.audit import Cases, strips_for
from passerby.evaluation.pairing import pair_videos
from passerby.files import unused_paths, write_whole
from passerby.formats.joining import Joiner, Part
from passerby.formats.track_files import name_of, read_records
from passerby.jobs import check_paths
from passerby.render.blur import REACH_SECONDS
from passerby.reports.audit import StripPictures, audit_page
from passerby.scene import Scene
from passerby.settings import Progress
from passerby.video import Frame
from passerby.video.stills import frames_at


def write_audit_page(
    tracks: Path,
    videos: list[Path],
    zones: Path,
    out: Path | None,
    sample: int,
    blur: bool,
    scene: Path | None,
    fps: float | None,
    progress: Progress,
) -> Path:
    title = name_of(tracks.resolve())
    page = out or unused_paths(f"{title}.audit", ".html")[0]
    check_paths([page], [".html"], (tracks, *videos, zones, scene))
    shapes, camera = Zones.load(zones), Scene.load(scene) if scene else None
    if not shapes.lines:
        raise InputError(f"{zones} has no lines, so there are no crossings to check.")
    if blur and shapes.ignore and not camera:
        raise InputError("To blur the ignored areas, give --scene: it tells how tall people are there.")
    if missing := [video for video in videos if not video.exists()]:
        raise InputError(f"Cannot read {missing[0]}: there is no such file or folder.")
    if tracks.is_dir() and len(videos) > 1:
        raise InputError("For a folder of tracks, give --video once: the folder that holds their videos.")

    counter, cases, joiner = Counter(shapes), Cases(sample), Joiner()
    replay(read_records(tracks, fps, camera, progress, joiner), counter, decided=cases.take)
    strips = strips_for(cases.chosen(), read_records(tracks, fps, camera), REACH_SECONDS)
    pictures = StripPictures(strips, counter, blur=blur, scene=camera)
    times = sorted({time for strip in strips for time in strip.times})
    frames = (
        _from_parts(joiner.parts, tracks, videos[0], times, fps)
        if joiner.parts
        else frames_at(videos, times, fps)
    )
    for done, (time, frame) in enumerate(zip(times, frames, strict=True), 1):
        pictures.add(time, frame)
        progress("Taking pictures", done, len(times))
    write_whole(page, audit_page(pictures.finished(), cases, title=title, blurred=blur))
    return page


def _from_parts(
    parts: list[Part], tracks: Path, videos: Path, times: list[float], fps: float | None
) -> Iterator[Frame]:
    """The frames at `times` of a run that was joined from the files in `tracks`."""
    names = [part.file.relative_to(tracks).with_name(name_of(part.file)).as_posix() for part in parts]
    paired, cuts = pair_videos(videos, names), [part.cut for part in parts]
    for number, wanted in groupby(times, lambda time: bisect_left(cuts, time) - 1):
        yield from frames_at([paired[names[number]]], [time - parts[number].lag for time in wanted], fps)

"""A folder of numbered images."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import nullcontext, suppress
from itertools import pairwise
from pathlib import Path

import av

from passerby.errors import SourceError
from passerby.video import decoding
from passerby.video.clock import clock_in_name
from passerby.video.containers import open_container
from passerby.video.decoding import LIMITS, RawPicture, SeekPoint, decoder_of, display_of, packet_of
from passerby.video.filenames import IMAGE_SUFFIXES, natural_key
from passerby.video.timing import ASSUMED_RATE, measure_rate

_MAX_BYTES = 8 * decoding.MAX_PIXELS  # Uncompressed 16-bit RGBA.


class ImageFolder:
    """Reads like a `VideoFile`. Without `fps`, images named by the time of day are timed by their names."""

    jumpy = False

    def __init__(self, path: Path, fps: float | None = None) -> None:
        self.path, self.name, self.files = path, str(path), _numbered_images(path)
        self.clock = clock_in_name(self.files[0])
        self.stamps = _times_in_names(self.files) if self.clock and not fps else []
        own_rate = measure_rate(self.stamps)
        self.rate = fps or own_rate or ASSUMED_RATE
        self.rate_assumed = not (fps or own_rate)
        self.duration = len(self.files) / self.rate
        for picture, *_ in ImageReader(self).pictures():
            self.display = display_of(picture, 1, self.name)
            return
        raise SourceError(
            f"None of the images in {path} can be read. They are damaged or too large. {LIMITS}"
        )

    def open(self, threads: bool) -> nullcontext["ImageReader"]:
        return nullcontext(ImageReader(self))

    def index(self) -> tuple[int, list[SeekPoint]]:
        times = self.stamps or [number / self.rate for number in range(len(self.files))]
        return len(times), [SeekPoint(number, time) for number, time in enumerate(times)]


def _numbered_images(folder: Path) -> list[str]:
    """The largest set of images whose names differ only in their numbers, in natural order."""
    series: dict[str, list[str]] = defaultdict(list)
    try:
        for file in os.scandir(folder):
            stem, _, suffix = file.name.rpartition(".")
            pattern = re.sub("[0-9]+", "/", stem)
            is_image = f".{suffix.lower()}" in IMAGE_SUFFIXES
            if is_image and "/" in pattern and stem[0] != "." and file.is_file():
                series[pattern].append(file.name)
    except OSError as error:
        raise SourceError(f"Cannot read {folder}: {error.strerror}.") from None
    if not series:
        raise SourceError(f"{folder} holds no numbered images. To read the videos in a folder, name them.")
    names, *others = sorted(
        (sorted(names, key=natural_key) for names in series.values()), key=len, reverse=True
    )
    twins = [pair for pair in pairwise(names) if pair[0].rpartition(".")[0] == pair[1].rpartition(".")[0]]
    rivals = [(names[0], other[0]) for other in others if 2 * len(other) > len(names)]
    if clash := twins + rivals:
        one, other = sorted(clash[0])
        raise SourceError(
            f"{folder} holds two series of images, {one} and {other}. Give each its own folder."
        )
    return names


def _times_in_names(names: list[str]) -> list[float]:
    """Seconds from the first, or nothing unless every name holds a later time than the one before."""
    moments = [moment.timestamp() for moment in map(clock_in_name, names) if moment]
    usable = len(moments) == len(names) and all(a < b for a, b in pairwise(moments))
    return [moment - moments[0] for moment in moments] if usable else []


class ImageReader:
    shortfall, has_threads = 0.0, False

    def __init__(self, folder: ImageFolder) -> None:
        self._folder, self.lost_at_end = folder, 0
        self._decoder: av.VideoCodecContext | None = None

    def pictures(self, point: SeekPoint | None = None) -> Iterator[RawPicture]:
        folder, lost = self._folder, 0
        for number in range(point.number if point else 0, len(folder.files)):
            if (picture := self._decode(folder.path / folder.files[number])) is None:
                lost += 1
            else:
                yield picture, folder.stamps[number] if folder.stamps else None, lost, picture.is_corrupt
                lost = 0
        self.lost_at_end = lost

    def _decode(self, path: Path) -> av.VideoFrame | None:
        """Finding out an image's format costs as much as decoding it, so the last one's is tried first."""
        with suppress(OSError, SourceError, av.FFmpegError):
            if not 0 < path.stat().st_size <= _MAX_BYTES:
                return None
            packet = packet_of(path.read_bytes())
            with suppress(av.FFmpegError):
                if self._decoder and (pictures := self._decoder.decode(packet)):
                    return pictures[0]
            with open_container(path) as container:
                self._decoder = decoder_of(decoding.video_stream(container, str(path)))
            return next(iter(self._decoder.decode(packet)), None)
        return None

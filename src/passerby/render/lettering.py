"""Text as pictures, in any script for which this computer has a font. OpenCV's own fonts know only a few."""

import logging
import os
import sys
from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import groupby
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from passerby.geometry.boxes import Array

log = logging.getLogger(__name__)

_LINE_HEIGHT, _BASELINE = 1.3, 1.0  # in font sizes
_PROBE_SIZE = 16
_NO_LETTER = "\U0010fffe"  # no font has it, so it is drawn as that font draws whatever it lacks
_FANCY = ("bold", "italic", "oblique", "mono", "serif", "light", "thin", "black", "condensed", "math")


@lru_cache(maxsize=2048)
def lettering(text: str, size: int) -> Array:
    """How much ink each pixel gets, from 0 to 255. A font's `size` is in pixels."""
    runs = [(run, _font(file, size)) for run, file in _runs(text)]
    widths = [font.getlength(run) for run, font in runs]
    picture = Image.new("L", (max(round(sum(widths)), 1), round(size * _LINE_HEIGHT)))
    for number, (run, font) in enumerate(runs):
        ImageDraw.Draw(picture).text((sum(widths[:number]), size * _BASELINE), run, 255, font, anchor="ls")
    return np.asarray(picture)


def _runs(text: str) -> Iterator[tuple[str, Path | None]]:
    """In one font if any has all the letters, so that they join and run the right way."""
    if text.isascii():
        yield text, None
    elif file := _font_for(text):
        yield text, file
    else:
        for file, run in groupby(text, lambda letter: None if letter.isascii() else _font_for(letter)):
            letters = "".join(run)
            if not file and not letters.isascii():
                _warn_of(text)
            yield letters, file


@cache
def _warn_of(text: str) -> None:
    log.warning(
        "No font on this computer has all the letters of %r. Install one, such as Noto Sans: on Debian and "
        "Ubuntu, fonts-noto-core or fonts-noto-cjk.",
        text,
    )


@lru_cache(maxsize=1024)
def _font_for(text: str) -> Path | None:
    letters = sorted(set(text) - {" "}, reverse=True)  # the rarest first
    for file in _installed():
        try:
            font = ImageFont.truetype(file, _PROBE_SIZE, layout_engine=ImageFont.Layout.BASIC)
            lacking = bytes(font.getmask(_NO_LETTER))
            if all(bytes(font.getmask(letter)) != lacking for letter in letters):
                return file
        except OSError:  # damaged, or of one size only
            continue
    return None


@lru_cache(maxsize=32)
def _font(file: Path | None, size: int) -> ImageFont.FreeTypeFont:
    font = ImageFont.truetype(file, size) if file else ImageFont.load_default(size)
    assert isinstance(font, ImageFont.FreeTypeFont)
    return font


@cache
def _installed() -> list[Path]:
    """The plainest first."""
    if sys.platform == "win32":
        folders = [r"%WINDIR%\Fonts", r"%LOCALAPPDATA%\Microsoft\Windows\Fonts"]
    elif sys.platform == "darwin":
        folders = ["/System/Library/Fonts", "/Library/Fonts", "$HOME/Library/Fonts"]
    else:
        folders = ["/usr/share/fonts", "/usr/local/share/fonts", "$HOME/.local/share/fonts", "$HOME/.fonts"]
    found = (
        file for folder in folders for file in Path(os.path.expandvars(folder)).rglob("*.[oOtT][tT][fFcC]")
    )

    def plainness(file: Path) -> tuple[int, bool, str]:
        name = file.stem.lower()
        return sum(word in name for word in _FANCY), "sans" not in name, name

    return sorted(found, key=plainness)

"""What each command does, with nothing parsed or printed. What users should hear meanwhile is logged."""

import logging
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from passerby.files import check_outputs, check_suffix, write_whole

log = logging.getLogger(__name__)


def check_paths(out: list[Path], suffixes: Sequence[str], inputs: Iterable[object]) -> dict[str, list[Path]]:
    """The outputs for each suffix, once it is sure that all can be written."""
    paths = {suffix: [path for path in out if check_suffix(path, suffixes) == suffix] for suffix in suffixes}
    check_outputs(out, inputs)
    return paths


def save(paths: list[Path], content: Callable[[], str]) -> None:
    for path in paths:
        write_whole(path, content())
        log.info("Wrote %s", path)

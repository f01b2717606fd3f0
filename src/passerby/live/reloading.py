"""Notices when a site's files have changed, and reads them again."""

from collections.abc import Iterator
from time import monotonic

from passerby.errors import InputError
from passerby.live.scenes import Version, version_of
from passerby.live.site import Site

LOOK_SECONDS = 0.4
RETRY_SECONDS = 3.0  # after a mistake, which may be in a file that is not yet known here


class Reloader:
    """A file with a mistake in it changes nothing.

    Attributes:
        problem: That mistake, until it is put right.
    """

    def __init__(self, site: Site) -> None:
        self._site, self.problem = site, ""
        self._seen: list[Version | None] = list(self._versions())
        self._read: list[Version | None] = []  # they may have changed since `site` was read
        self._due = self._retry = monotonic() + LOOK_SECONDS

    def poll(self, *, at_once: bool = False) -> Site | None:
        """The site, if it is new. Files are read once they have kept still: an editor may be half way."""
        if not (at_once or monotonic() >= self._due):
            return None
        self._due = monotonic() + LOOK_SECONDS
        before, self._seen = self._seen, list(self._versions())
        stale = self._seen != self._read or (self.problem and monotonic() >= self._retry)
        if not (at_once or (stale and self._seen == before)):
            return None
        self._read, old, self._retry = self._seen, self._site, monotonic() + RETRY_SECONDS
        try:
            site = Site.load(old.path)
            if site.out_dir != old.out_dir:
                raise InputError(f"{old.path}: a new out_dir needs a restart.")
            self.problem = ""
        except InputError as error:
            site, self.problem = old.with_present_scenes(), str(error)
        self._site = site
        return site if site != old else None

    def _versions(self) -> Iterator[Version | None]:
        yield version_of(self._site.path)
        for camera in self._site.cameras:
            yield version_of(camera.zones_file) if camera.zones_file else None
            yield version_of(camera.scene)
            yield version_of(camera.scene_in_use.path) if camera.scene_in_use else None

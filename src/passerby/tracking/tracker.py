"""The pipeline of [VB]: foreground, proposals, upright tiles, detector, suppression, verification, tracks."""

import logging
import math
from collections.abc import Sequence
from functools import partial
from os import PathLike

import numpy as np
from numpy.typing import ArrayLike

from passerby.compiling import compile_all
from passerby.detectors import detector_for
from passerby.detectors.base import Detector
from passerby.detectors.learned import LearnedDetector
from passerby.detectors.search import look, merge
from passerby.errors import InputError
from passerby.files import PathName
from passerby.geometry.boxes import Array
from passerby.geometry.polygons import Polygons
from passerby.people import People
from passerby.scene import Scene, scene_from
from passerby.scene.picture import Picture
from passerby.settings import DEFAULT_INTERVAL, DetectionInterval, check
from passerby.tracking.background import Background
from passerby.tracking.flow import Flow
from passerby.tracking.foreground import MixtureModel
from passerby.tracking.proposals import Proposals
from passerby.tracking.reporting import Moment, Reporter
from passerby.tracking.sight import Sight
from passerby.tracking.track_state import NO_TRACKS, reported_boxes
from passerby.tracking.tracks import Tracks
from passerby.tracking.verification import Verifier
from passerby.video import Frame

log = logging.getLogger(__name__)

MAX_STEP = 2.5  # seconds between frames
# Intervals between detections while there is neither a track nor foreground, and while someone is in doubt.
IDLE_PACE, HURRIED_PACE = 2.0, 0.5
MAX_BRIDGED_GAP = 1.0  # seconds of lost video, after which nobody can be assumed to be who they were


class Tracker:
    """Follows the people in one camera's frames.

    Args:
        scene: What was learned about the camera, or its file.
        detector: "learned", "generic", "dpm" or your own `Detector`; by default the scene's.
        dpm_model: The model file for "dpm".
        ignore: Polygons, in pixels of the video, in which nobody's feet are looked for.
        interval: The usual seconds between detections, to the nearest frame; the rest are predicted.
            0 detects on every frame, which costs two or three times as much at 25 frames a second.
    """

    def __init__(
        self,
        scene: Scene | PathName,
        *,
        detector: str | Detector | None = None,
        dpm_model: str | PathLike[str] | None = None,
        ignore: Sequence[ArrayLike] = (),
        interval: float = DEFAULT_INTERVAL,
    ) -> None:
        self.interval = check(interval, DetectionInterval, "The interval")
        self.scene = scene = scene_from(scene)
        if scene.evidence.verdict == "learn again":
            log.warning("Do not trust the counts: %s failed its check when it was learned.", scene.name)
        detector = detector or scene.detector
        tuned = detector == scene.detector == "learned"
        self.detector = detector_for(scene, detector, dpm_model) if isinstance(detector, str) else detector
        self._close_up, self._group_zoom = self.detector, 1.0
        if isinstance(self.detector, LearnedDetector):
            self._close_up, self._group_zoom = self.detector.close_up(), self.detector.group_zoom
        self._verifier = Verifier(scene, None if tuned else self.detector.threshold)
        self._ignore = ignore if isinstance(ignore, Polygons) else Polygons(ignore)
        compile_all()
        self.reset()

    def reset(self) -> None:
        """Forgets all frames and tracks. Ids start from 1 again."""
        self._background = Background(self.scene)
        self.sight = Sight(self._background.picture, self.scene.name)
        self._proposals = Proposals(self.scene.geometry, self.scene.regions.empty, self._group_zoom)
        self._mixture = MixtureModel(self._background.picture, self._proposals.points.grid)
        self._flow = Flow(self.scene.geometry)
        self.tracks = Tracks(self.scene.size)
        self._frames, self._warned_of_steps = 0, False
        self._time = self._detected_at = self._searched_at = -math.inf
        self._idle = self._unsure = False
        self.reporter = Reporter(self.scene, self.scene.size, Polygons())

    @property
    def view_changed(self) -> bool:
        """Whether the camera has, for some seconds, been showing another view than the scene's."""
        return self.sight.view_changed

    @property
    def shift(self) -> Array:
        """How far the camera's view has moved, in the scene's pixels."""
        return self.sight.shift

    def update(self, bgr: Array, time: float) -> People:
        """The people in a (height, width, 3) uint8 picture that was taken `time` seconds from the start."""
        if not (isinstance(bgr, np.ndarray) and bgr.dtype == np.uint8 and bgr.shape[2:] == (3,) and bgr.size):
            given = f"{bgr.shape} {bgr.dtype}" if isinstance(bgr, np.ndarray) else type(bgr).__name__
            raise InputError(f"A frame must be a (height, width, 3) uint8 array, not {given}.")
        frame = Frame.from_bgr(bgr, self._frames, time)
        if self._frames > 1 and time - self._time > max(MAX_STEP, 3 * self.moment.step):
            frame.gap = time - self._time - self.moment.step  # a hole, as a `Video` would have marked it
        return self.step(frame)

    def step(self, frame: Frame) -> People:
        """The people in the next frame of a `Video`."""
        self.observe(frame)
        return self.people()

    def people(self) -> People:
        """The people in the frame that was observed last."""
        shown = self.present()
        rows = np.zeros(len(shown), np.intp), shown["id"].copy(), reported_boxes(shown, self._time)
        return self.reporter.people([self.moment], *rows, shown["score"].copy())[0]

    def finish(self) -> None:
        """Raises `SceneError` if the frames so far have shown another view and never the scene's."""
        self.sight.insist()

    def present(self) -> Array:
        """The confirmed tracks that were seen a moment ago, by id."""
        return self.tracks.present(self._detected_at)

    def observe(self, frame: Frame) -> Array:
        """Takes in a frame, and returns the active tracks if it was searched, provisional ones too."""
        step = self._advance(frame)
        soon, detected = frame.time + step / 2, NO_TRACKS
        if soon - self._searched_at >= self.interval * (IDLE_PACE if self._idle else 1):
            detected = self._look(frame)
        elif self._unsure and soon - self._detected_at >= self.interval * HURRIED_PACE:
            detected = self._look_again(frame)
        when = frame.index, frame.time, frame.clock, frame.gap, step if step < math.inf else 0.0
        self.moment = Moment(*when, frame.size, self.shift, self.sight.blind)
        return detected

    def _look(self, frame: Frame) -> Array:
        people, self._unsure = self.present(), False
        self._detected_at = self._searched_at = frame.time
        planes, mix = frame.decoded_planes()
        picture, was_blind = Picture(planes, self.scene.size, mix), self.sight.blind
        if not self.sight.look(picture, frame.time, people):
            if self.sight.blind:
                self.tracks.end_all()
            return NO_TRACKS
        if not self.sight.steady:
            self._background.meter(picture.shifted(self.shift), self.sight.max_gain)
        picture = picture.adjusted(self.shift, self._background.gain)
        if was_blind:
            self._background.resume(picture)
            self._mixture = MixtureModel(self._background.picture, self._proposals.points.grid)
        return self.detect_and_track(picture, frame.time)

    def _look_again(self, frame: Frame) -> Array:
        """A look between the usual ones, only at those who are in doubt. View and light are taken to hold."""
        (planes, mix), self._detected_at = frame.decoded_planes(), frame.time
        picture = Picture(planes, self.scene.size, mix).adjusted(self.shift, self._background.gain)
        self._predict(picture, frame.time)
        lone, grouped = self.tracks.needing_tiles(hurried=True)
        return self._track(picture, lone, self._proposals.shared_tiles(grouped))

    def detect_and_track(self, picture: Picture, time: float) -> Array:
        """`observe`, for a picture whose shake and exposure have been undone."""
        expected = self._predict(picture, time)
        foreground = self._mixture.foreground(picture, time)
        lone, grouped = self.tracks.needing_tiles(hurried=False)
        changes = partial(self._background.changes, picture, self._proposals.points.grid)
        active = self._track(
            picture, lone, self._proposals.tiles(foreground, changes, expected, grouped, time)
        )
        self._background.update(picture, active, time)
        self._idle = not self._proposals.stirring and not len(active)
        return active

    def _predict(self, picture: Picture, time: float) -> Array:
        return self.tracks.predict(time, self._flow.steps(picture, self.tracks.boxes()))

    def _track(self, picture: Picture, close_ups: Array, tiles: Array) -> Array:
        """Detects people in two kinds of tiles, and returns the tracks once those are taken in."""
        background, regions = self._background.picture, self.scene.regions_at
        tasks = (self._close_up, close_ups), (self.detector, tiles)
        found = merge([look(by, picture, background, at, regions(at)) for by, at in tasks if len(at)])
        self.tracks.update(self._verifier.verify(found, picture, background, self.reporter.ignored))
        self._unsure = self.tracks.someone_unsure()
        return self.tracks.active

    def _advance(self, frame: Frame) -> float:
        """Moves time on to `frame`. Returns the seconds since the one before."""
        if not self._time <= frame.time < math.inf:
            raise InputError(f"Time must be finite and run forwards, but {frame.time} follows {self._time}.")
        if frame.gap >= MAX_BRIDGED_GAP:
            self.tracks.end_all()
        if not self._frames:
            self.reporter = Reporter(self.scene, frame.size, self._ignore)
        step, self._frames, self._time = frame.time - self._time, self._frames + 1, frame.time
        if MAX_STEP < step - frame.gap < math.inf and not self._warned_of_steps:
            self._warned_of_steps = True
            log.warning("Frames are %.1f s apart. People cannot be followed at under one a second.", step)
        return step

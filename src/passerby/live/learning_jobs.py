"""What the learner's process does: learns a camera from nothing, films it, or trains it on that film."""

from collections.abc import Sequence
from fractions import Fraction
from pathlib import Path
from time import time

import av
import cv2
import numpy as np

from passerby.detectors import pretrained_detector
from passerby.errors import LearningError, require_extra
from passerby.files import PartialFile, writing
from passerby.formats.changes import record
from passerby.formats.database import Database
from passerby.learning import learn
from passerby.learning.comparison import compare
from passerby.learning.footage import Shot, sample_footage
from passerby.live.learning_plan import LearningJob
from passerby.live.lighting import LightingConditions, delete_footage, forget_lighting
from passerby.live.pictures import unshifted
from passerby.live.scenes import fingerprint, load_scene, save_relearned
from passerby.live.site import Camera, LearningTable
from passerby.scene.tiles import to_bgr
from passerby.settings import Progress
from passerby.video import Video

_CHECK_SHARE = 0.25  # of a light's footage, which no scene is trained on


def run_job(
    job: LearningJob, camera: Camera, settings: LearningTable, shift: tuple[float, float], progress: Progress
) -> str:
    """Returns what came of it, in words."""
    require_extra("learn", "torch", "transformers")
    if job.kind == "retrain":
        return _retrain(camera, job.lights, settings, progress)
    Video(camera.url).close()  # one that is off should say so now, and not after torch has loaded
    if job.kind == "film":
        return _film(camera, *job.lights, shift=shift, effort=settings.effort, progress=progress)
    scene = learn([camera.url], progress=progress, **settings.arguments)
    forget_lighting(camera.folder)
    if job.kind == "first":
        scene.save(camera.scene)
        return f"Saved its scene as {camera.scene}. {scene.evidence}".rstrip()
    _record(camera, "moved")  # first, so that no crash leaves a new view unannounced
    save_relearned(scene, camera.scene, camera.folder)
    return f"Learned its new view. Check its lines and zones, and confirm them. {scene.evidence}".rstrip()


def _film(
    camera: Camera, light: int, *, shift: tuple[float, float], effort: float, progress: Progress
) -> str:
    assert camera.scene_in_use
    scene = load_scene(camera.scene_in_use.path)
    lights = LightingConditions(camera.folder, fingerprint(camera.scene), scene.background)
    lights.save()
    shots = sample_footage([camera.url], None, effort, progress).shots
    cut = round(len(shots) * (1 - _CHECK_SHARE))
    for path, part in zip(lights.clips(light), (shots[:cut], shots[cut:]), strict=True):
        _save_clip(path, part, scene.size, shift)
    return "Filmed a sample of its present light, to learn from."


def _save_clip(path: Path, shots: Sequence[Shot], size: tuple[int, int], shift: tuple[float, float]) -> None:
    """At the scene's size and with the camera's nudge undone, so that shapes fit the next scene too."""
    if len(shots) < 2:
        raise LearningError("The camera sent too little to learn from.")
    rate = Fraction(1 / np.median(np.diff([shot.time for shot in shots]))).limit_denominator(100)
    width, height = size
    with (
        PartialFile(path).closing() as file,
        writing(path, av.FFmpegError),
        av.open(file, "w", "mp4") as container,
    ):
        options = {"crf": "18", "preset": "veryfast", "x264-params": "colormatrix=smpte170m:range=tv"}
        stream = container.add_stream("libx264", rate, options, width=width, height=height)
        stream.codec_context.pix_fmt = "yuv444p" if width % 2 or height % 2 else "yuv420p"
        for shot in shots:
            picture = to_bgr(np.array([cv2.resize(plane, size) for plane in shot.picture.planes]))
            picture = unshifted(picture, (shift[0] * width, shift[1] * height))
            container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "bgr24")))
        container.mux(stream.encode())


def _retrain(camera: Camera, numbers: Sequence[int], settings: LearningTable, progress: Progress) -> str:
    assert camera.scene_in_use
    old, lights = (
        load_scene(camera.scene_in_use.path),
        LightingConditions(camera.folder, fingerprint(camera.scene)),
    )
    teacher = pretrained_detector("generic", settings.teacher, None, device=settings.device)
    try:
        new = learn([lights.clips(number)[0] for number in numbers], progress=progress, **settings.arguments)
    except LearningError as error:  # the same footage would fail the same way
        better, outcome = False, str(error)
    else:
        scores = {}
        for age, tried in ("old", True), ("new", False):
            clips = [lights.clips(number)[1] for number in numbers if lights.all[number].tried == tried]
            scores[age] = compare([old, new], clips, teacher, settings.effort, progress)
        better = all(after > before for before, after in scores.values())
        figures = [
            f"from {before:.0%} to {after:.0%} in the {age} light" for age, (before, after) in scores.items()
        ]
        outcome = f"Agreement with the teacher went {', and '.join(figures)}."
    if better:
        _record(camera, "retrained")
        save_relearned(new, camera.scene, camera.folder)
    lights.mark_tried(numbers)
    if not settings.keep_footage:
        delete_footage(camera.folder)
    return f"Trained for new light, and {'took the new' if better else 'kept its'} scene. {outcome}"


def _record(camera: Camera, change: str) -> None:
    with Database(camera.folder, write=True) as database:
        record(database, time(), "view", "", change)

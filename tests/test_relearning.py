"""Learning a camera again, when it was moved or sees new light."""

import os
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
from streams import HttpCamera
from walkers import decode

from passerby import Scene
from passerby.formats.changes import changes_in, is_unconfirmed
from passerby.formats.database import Database
from passerby.live import learning_jobs
from passerby.live.housekeeping import Housekeeper
from passerby.live.learning_plan import LearningJob, LearningPlan
from passerby.live.lighting import THUMBNAILS, LightingConditions, alike, pixels_of
from passerby.live.scenes import fingerprint
from passerby.live.site import LearningTable, Site
from passerby.live.status import Thumbnail

SETTINGS = LearningTable(effort=0.05)


def infrared(picture):
    return cv2.cvtColor(cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR)


def snowy(picture):
    grass = picture[..., 1].astype(int) > picture[..., 0] + 20
    return np.where(grass[..., None], 240, picture).astype(np.uint8)


@pytest.fixture
def camera(tmp_path, scene_file):
    """Reads the camera as it is now."""

    def camera(url="rtsp://127.0.0.1/door"):
        (tmp_path / "cameras.toml").write_text(f'cameras.door = {{ url = "{url}", scene = "door.scene" }}')
        return Site.load(tmp_path / "cameras.toml").camera("door")

    shutil.copy(scene_file, tmp_path / "door.scene")
    (tmp_path / "results/door").mkdir(parents=True)
    return camera


def run_job(kind, camera, lights=(), shift=(0, 0)):
    job = LearningJob(kind, camera.name, camera.url, camera.scene_in_use, lights)
    return learning_jobs.run_job(job, camera, SETTINGS, shift, lambda *_: None)


def changes(camera):
    with Database(camera.folder, write=True) as database:
        return changes_in(database)


def day_and_night(camera, scene):
    lights = LightingConditions(camera.folder, fingerprint(camera.scene), scene.background)
    assert lights.recognise(pixels_of(infrared(scene.background)), 0) == 1
    return lights


def test_night_and_snow_are_new_light_but_people_and_a_dull_day_are_not(scene, short_clip):
    learned, picture = pixels_of(scene.background), decode(short_clip)[1][-1]
    assert alike(learned, pixels_of(picture)) and alike(learned, pixels_of(picture // 2))
    assert not any(
        alike(learned, pixels_of(each)) for each in (infrared(picture), snowy(picture), picture // 16)
    )


def test_only_a_camera_that_stays_moved_is_learned_again(camera):
    plan = LearningPlan(camera())
    for state, now in ("moved", 0), ("running", 500), ("moved", 550), ("reconnecting", 700), ("moved", 800):
        plan.note_state(state, now)
    assert plan.next_job(SETTINGS, 1100) is None
    assert plan.next_job(SETTINGS, 1150).kind == "moved"
    assert plan.next_job(LearningTable(again=False), 1150) is None


def test_new_light_is_filmed_then_the_old_and_then_both_are_trained_on(camera, scene):
    def job_in(picture, thumbnails=THUMBNAILS, settings=SETTINGS):
        for _ in range(thumbnails):
            plan.note_thumbnail(Thumbnail(pixels_of(picture), (0, 0)), 0)
        job = plan.next_job(settings, 0)
        return job and (job.kind, job.lights)

    def film(number):
        for path in LightingConditions(door.folder, fingerprint(door.scene)).clips(number):
            path.touch()

    plan, day, night = LearningPlan(door := camera()), scene.background, infrared(scene.background)
    plan.note_state("running", 0)
    assert job_in(day) is None and not list(door.folder.iterdir())
    assert job_in(day, settings=LearningTable(keep_footage=True)) == ("film", (0,))
    assert job_in(night, THUMBNAILS // 2) is None
    assert job_in(night) == ("film", (1,))
    film(1)
    assert job_in(night) is None
    assert job_in(day) == ("film", (0,))
    film(0)
    assert job_in(day) == ("retrain", (0, 1))


@pytest.mark.parametrize(
    ("setting", "kept"), [("", ["1"]), ("keep_footage = true", ["0", "1"]), ("again = false", [])]
)
def test_footage_expires_also_after_its_camera_was_removed(camera, scene, tmp_path, setting, kept):
    lights = day_and_night(door := camera(), scene)
    for number in 0, 1:
        lights.clips(number)[0].touch()
    os.utime(lights.clips(0)[0], (0, 0))
    (tmp_path / "cameras.toml").write_text(f"[learning]\n{setting}")
    Housekeeper().poll(Site.load(tmp_path / "cameras.toml"))
    assert sorted(path.name[0] for path in door.folder.rglob("*.mp4")) == kept


def test_the_users_own_footage_is_never_deleted(camera, scene, tmp_path):
    (own := camera().folder / "footage/monday.mp4").parent.mkdir()
    own.touch()
    os.utime(own, (0, 0))
    day_and_night(camera(), scene)
    Housekeeper().poll(Site.load(tmp_path / "cameras.toml"))
    assert own.exists()


def test_a_new_view_is_announced_and_leaves_the_users_scene_alone(camera, scene, monkeypatch):
    monkeypatch.setattr(learning_jobs, "learn", lambda *_, **__: replace(scene, teacher="another"))
    with HttpCamera() as source:
        own = (door := camera(source.url)).scene.read_bytes()
        assert "confirm" in run_job("moved", door)
    assert Scene.load(camera().scene_in_use.path).teacher == "another" and door.scene.read_bytes() == own
    assert is_unconfirmed(changes(door))
    replace(scene, teacher="the user's next").save(door.scene)
    assert camera().scene_in_use.path == door.scene


def test_footage_is_filmed_where_the_scene_has_the_view(camera, scene, short_clip, monkeypatch):
    pictures = [np.roll(cv2.resize(each, (384, 288)), 16, axis=1) for each in decode(short_clip)[1]]
    monkeypatch.setattr("streams.picture", lambda number: pictures[number % len(pictures)])
    monkeypatch.setattr("passerby.learning.footage.BURST_SECONDS", 2.0)
    monkeypatch.setattr("passerby.learning.footage.LIVE_SECONDS", 1.0)
    with HttpCamera() as source:
        run_job("film", door := camera(source.url), (0,), shift=(16 / 384, 0))
    to_learn, to_check = (
        decode(path)[1] for path in LightingConditions(door.folder, fingerprint(door.scene)).clips(0)
    )
    assert len(to_learn) > len(to_check) > 1 and to_check[0].shape[1::-1] == scene.size
    view = cv2.resize(scene.background, scene.size)
    errors = [cv2.absdiff(to_check[0], np.roll(view, pixels, axis=1)).mean() for pixels in (-4, 0, 4, 32)]
    assert np.argmin(errors) == 1


@pytest.mark.parametrize(("old", "new", "taken"), [(0.85, 0.7, True), (0.75, 0.9, False), (0.9, 0.5, False)])
def test_a_scene_for_new_light_is_taken_only_if_better_in_both(camera, scene, monkeypatch, old, new, taken):
    scores = {"0.check.mp4": [0.8, old], "1.check.mp4": [0.6, new]}
    monkeypatch.setattr(learning_jobs, "pretrained_detector", lambda *_, **__: None)
    monkeypatch.setattr(learning_jobs, "learn", lambda *_, **__: scene)
    monkeypatch.setattr(learning_jobs, "compare", lambda scenes, clips, *_: scores[clips[0].name])
    day_and_night(door := camera(), scene).clips(1)[0].touch()
    run_job("retrain", door, (0, 1))
    assert (camera().scene_in_use.path != door.scene) == taken
    assert [each.change for each in changes(door)] == ["retrained"] * taken and not is_unconfirmed(
        changes(door)
    )
    assert all(each.tried for each in LightingConditions(door.folder, fingerprint(door.scene)).all)
    assert not list(door.folder.rglob("*.mp4"))


@pytest.mark.slow
def test_training_on_day_and_night_beats_a_scene_that_misses_most_people(camera, scene, example_clip):
    timid = replace(scene.regions, thresholds=(0.999,) * len(scene.regions.thresholds))
    replace(scene, regions=timid).save(camera().scene)
    lights = day_and_night(door := camera(), scene)
    for number, light in enumerate(["null", "hue=s=0"]):
        for path, start, seconds in zip(lights.clips(number), (0, 8), (8, 3), strict=True):
            part = f"-ss {start + 11 * number} -t {seconds} -vf {light} -preset ultrafast -crf 18".split()
            subprocess.run(["ffmpeg", "-v", "error", "-i", example_clip, *part, path], check=True)
    outcome = run_job("retrain", door, (0, 1))
    assert "took the new scene" in outcome
    assert Path(camera().scene_in_use.path).name.startswith("relearned")

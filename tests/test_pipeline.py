"""Live video through the pipeline: counts wait for hindsight, and presence does not."""

import subprocess
from threading import Event

import cv2
import pytest
from walkers import decode

import passerby
from passerby.jobs.outputs import open_outputs
from passerby.pipeline import Pipeline
from passerby.video import Video

ZONES = passerby.Zones(
    {"middle": [(384, 0), (384, 576)]}, {"east": [(384, 0), (768, 0), (768, 576), (384, 576)]}
)


class AsIfLive(Video):
    """A camera that drops no frame, however slow the machine."""

    live = True


class Results(list):
    write = list.append

    def close(self, *, complete):
        self.complete = complete


class Pictures(list):
    def __init__(self, look):
        self._look = look

    def draw(self, people, frame, *, tracked):
        self.append(self._look(people))

    def close(self, *, complete):
        pass


def boxes(results):
    return [(people.ids.tolist(), people.xyxy.tolist()) for people in results]


@pytest.mark.parametrize("hindsight", [0, 3])
def test_live_counts_equal_the_recordings_and_presence_does_not_wait(short_clip, scene, hindsight):
    pipeline = Pipeline(scene, ZONES, hindsight=hindsight)
    pictures = Pictures(lambda people: (people, people.frame - pipeline.frames, pipeline.presence.occupancy))
    with AsIfLive(short_clip) as video:
        pipeline.run(video, [results := Results(), pictures])
    recorded = list(passerby.track(short_clip, scene, hindsight=hindsight))
    assert boxes(results) == boxes(recorded)
    assert pipeline.counter.summary() == passerby.count(recorded, ZONES)

    shown, ahead, occupancy = zip(*pictures, strict=True)
    at_once, counter = list(passerby.track(short_clip, scene, hindsight=0)), passerby.Counter(ZONES)
    assert boxes(shown) == boxes(at_once)
    assert list(occupancy) == [(counter.update(people), counter.occupancy)[1] for people in at_once]
    assert any(inside["east"] for inside in occupancy) and bool(max(ahead)) == bool(hindsight)


def test_a_stop_brings_out_what_hindsight_holds_back(short_clip, scene):
    pipeline, stop = Pipeline(scene, ZONES), Event()
    with AsIfLive(short_clip) as video:
        stopper = Pictures(lambda _: stop.set())
        pipeline.run(video, [results := Results(), stopper], stop=stop)
    assert 0 < len(results) == len(stopper) < 40
    assert results.complete and not pipeline.cut_short


@pytest.mark.parametrize("source", [Video, AsIfLive])
def test_blur_hides_a_view_that_is_away_too_briefly_to_be_called_blind(short_clip, scene, tmp_path, source):
    swing = "split[a][b];[b]scroll=hpos=0.25[c];[a][c]overlay=enable='between(n,14,27)'"
    clip, out = tmp_path / "swing.mp4", tmp_path / "out.mp4"
    options = f"-v error -filter_complex {swing} -preset ultrafast".split()
    subprocess.run(["ffmpeg", "-i", short_clip, *options, clip], check=True)
    pipeline = Pipeline(scene)
    with source(clip) as video:
        pipeline.run(video, open_outputs([out], video, pipeline.counter, blur=True))
    edges = [cv2.Canny(picture, 100, 200).mean() for picture in decode(out)[1]]
    assert max(edges[14:28]) < edges[0] / 5  # boxes and trails have edges too

"""Live video through the pipeline: counts wait for hindsight, and presence does not."""

from threading import Event

import pytest

import passerby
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

    def draw(self, people, frame):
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

"""How live frames are timed and dropped, on a clock that only the test moves."""

import threading
from datetime import datetime
from itertools import islice
from queue import Empty, Queue
from types import SimpleNamespace

import pytest
from pytest import approx
from recorders import number_in, numbers_in, packets, record
from staging import RATE, all_ids, film, real_frames

from passerby.tracking import Tracker, follow
from passerby.video import Video, live, receiver
from passerby.video.containers import open_container

STEP = 0.04
NOON = datetime(2026, 3, 14, 12).timestamp()


class SteppedCamera:
    """Hands the packets of `clip` to the receiving thread one by one, when told to."""

    def __init__(self, clip, monkeypatch):
        self.now, self.sent, self._turns = 1.0, 0, Queue()
        for module in (live, receiver):
            monkeypatch.setattr(module, "monotonic", lambda: self.now)
        monkeypatch.setattr(live, "wall_time", lambda: NOON + self.now)
        monkeypatch.setattr(receiver, "open_camera", lambda *_: open_container(clip))
        monkeypatch.setattr(receiver, "webcam_packets", self._packets)
        self.video = Video(0, patient=True)
        self.frames = iter(self.video)

    def _packets(self, container, stream):
        for packet in container.demux(stream):
            self._turns.get()
            yield packet
            self._turns.task_done()

    def send(self, pictures=1):
        for _ in range(pictures):
            self.now, self.sent = self.now + STEP, self.sent + 1
            self._turns.put(None)
            self._turns.join()

    def take(self, after=1):
        self.send(after)
        return next(self.frames)

    def close(self):
        self.video.close()
        self._turns.put(None)


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    return record(tmp_path_factory.mktemp("pace") / "clip.mp4", 200, rate=25, options={"bf": "0"})


@pytest.fixture
def camera(clip, monkeypatch):
    yield (camera := SteppedCamera(clip, monkeypatch))
    camera.close()


def test_a_quick_caller_gets_every_frame_with_the_time_of_day(camera):
    frames = [camera.take() for _ in range(30)]
    assert numbers_in(frames) == list(range(30))
    assert [frame.time for frame in frames] == approx([number * STEP for number in range(30)])
    assert frames[-1].clock.timestamp() - NOON == approx(camera.now)
    assert (camera.video.dropped, camera.video.lag) == (0, 0)


def test_a_short_burst_of_work_drops_nothing(camera):
    camera.take()
    camera.send(7)
    assert numbers_in(islice(camera.frames, 7)) == list(range(1, 8))
    assert camera.video.dropped == 0


def test_a_slow_caller_gets_the_newest_frame(camera):
    camera.take()
    numbers = [number_in(camera.take(after=4)) for _ in range(10)]
    assert numbers[3:] == list(range(16, 41, 4))
    assert camera.video.dropped == 30


def test_a_caller_who_was_away_gets_a_whole_new_picture(camera):
    camera.take()
    frame = camera.take(after=39)
    assert (number_in(frame), frame.time, camera.video.dropped) == (39, approx(39 * STEP), 38)


@pytest.mark.parametrize(("away", "gap"), [(20, 0), (39, 38 * STEP)])
def test_a_hole_too_long_to_follow_people_through_is_a_gap(camera, away, gap):
    camera.take()
    assert [camera.take(after=away).gap for _ in range(3)] == approx([gap] * 3)
    losses = [(loss.reason, loss.seconds) for loss in camera.video.losses]
    assert losses == [("dropped", approx(3 * gap))] * bool(gap)


def test_a_decoder_that_cannot_keep_up_skips_to_key_frames(camera, monkeypatch):
    decode, take = live.LiveStream._decode, receiver.Receiver.take
    monkeypatch.setattr(live.LiveStream, "_decode", lambda *given: camera.send(3) or decode(*given))
    monkeypatch.setattr(
        receiver.Receiver, "take", lambda self, wait: camera.send(bool(wait)) or take(self, 0)
    )
    lags = [camera.video.lag for _ in islice(camera.frames, 12)]
    assert camera.video.dropped > 0 and max(lags) < 1


def test_a_pause_is_a_gap_of_its_length(camera):
    camera.take()
    camera.now += 1.5
    frame = camera.take(after=2)
    assert (frame.gap, frame.time) == approx((1.5, 1.5 + 2 * STEP))
    assert [(loss.reason, loss.seconds) for loss in camera.video.losses] == [("interrupted", frame.gap)]


def test_a_camera_with_a_key_frame_every_two_minutes_is_waited_for(tmp_path, monkeypatch, caplog):
    whole = record(tmp_path / "whole.h264", 130, rate=1, options={"g": "120", "bf": "0"})
    (joined := tmp_path / "joined.h264").write_bytes(b"".join(data for _, data, _ in packets(whole)[1:]))
    camera = SteppedCamera(joined, monkeypatch)
    for _ in range(119):
        camera.now += 1
        camera.send()
    assert number_in(camera.take()) == 120
    camera.close()
    assert caplog.text.count("Waiting for a key frame") == 1


def test_a_long_skip_to_a_key_frame_is_an_overload_and_a_gap(tmp_path, monkeypatch):
    clip = record(tmp_path / "rare.mp4", 210, rate=25, options={"g": "200", "bf": "0"})
    camera = SteppedCamera(clip, monkeypatch)
    camera.take()
    camera.video._stream.receiver.skip_to_key_frame()
    states = [camera.send(pictures) or camera.video.state for pictures in (100, 99, 1)]
    assert states == ["running", "overloaded", "running"]  # `watch` calls only a running camera hung
    frame = next(camera.frames)
    camera.close()
    assert (number_in(frame), frame.gap) == (200, approx(199 * STEP))


def test_live_hindsight_comes_out_at_a_stall_and_equals_a_recordings(scene, tmp_path, monkeypatch):
    camera = SteppedCamera(film(tmp_path / "live.mp4", real_frames()[:40]), monkeypatch)
    tracker, frames, immediate, late = Tracker(scene), [], [], []

    def on_frame(frame):
        frames.append(frame)
        immediate.append(tracker.people())
        if len(frames) == 25:
            camera.now += 4
        elif len(frames) == 38:
            camera.video.close()
        else:
            camera.now += 1 / RATE - STEP
            camera.send()

    camera.send()
    for people in follow(camera.video, tracker, hindsight=3, on_frame=on_frame):
        late.append(people)
        if len(late) == 25:  # all that was held back, with no further frame sent
            camera.send(2)
    camera.close()
    assert [frame.index for frame in frames if frame.gap > 1] == [25]
    assert all_ids(late) and all_ids(immediate)
    recorded = follow(frames, Tracker(scene), hindsight=3)
    assert [each.columns().tolist() for each in late] == [each.columns().tolist() for each in recorded]
    assert with_ids_as_ranks(immediate) == with_ids_as_ranks(
        list(follow(frames, Tracker(scene), hindsight=0))
    )


def with_ids_as_ranks(tracks):
    """When hindsight splits a track it takes an id, which the tracker then passes over."""
    ids = sorted(all_ids(tracks))
    return [[[ids.index(row[0]), *row[1:]] for row in each.columns().tolist()] for each in tracks]


def test_retries_back_off_to_ten_seconds(monkeypatch):
    waits, enough = [], threading.Event()

    class Impatient(Queue):
        def get(self, timeout):
            waits.append(timeout)
            if len(waits) < 9:
                raise Empty
            enough.set()
            return super().get()

    monkeypatch.setattr(receiver, "SimpleQueue", Impatient)
    with Video(99, patient=True):
        enough.wait()
    for wait, longest in zip(waits, [0.25, 0.5, 1, 2, 4, 8, 10, 10, 10], strict=True):
        assert 0.7 * longest <= wait <= longest


def test_hls_is_played_at_its_own_speed(monkeypatch):
    sleeps = [100.0]
    monkeypatch.setattr(receiver, "sleep", sleeps.append)
    monkeypatch.setattr(receiver, "monotonic", lambda: sum(sleeps))
    assert len(list(receiver._paced((SimpleNamespace(dts=number) for number in range(50)), STEP))) == 50
    assert sleeps[1:] == approx([STEP] * 49)

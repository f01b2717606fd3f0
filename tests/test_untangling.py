"""Hindsight mends the ids that the tracker mixed up."""

import numpy as np
import pytest

from passerby.tracking import clothing
from passerby.tracking.paths import Paths
from passerby.tracking.track_state import TRACK
from passerby.tracking.tracks import Tracks

TIMES = np.arange(0, 4, 0.125)
DARK, LIGHT = 20.0, 32.0


class Walkers:
    """Stands where the tracker does, and gives `Paths` sightings under any ids."""

    def __init__(self, people):
        self.paths, self.tracks = Paths(3), Tracks((800, 480))
        self.tracks.active = np.zeros(people, TRACK)
        self.tracks.active["id"] = [self.tracks.new_id() for _ in range(people)]

    def see(self, time, *people):
        """Each is an id, a place and a shade of clothes."""
        table = np.zeros(len(people), TRACK)
        for track, (identity, x, shade) in zip(table, people, strict=True):
            track["key"] = track["id"] = identity
            track["seen"], track["score"], track["margin"] = time, 0.8, 0.3
            track["last_box"] = x, 240, 30, 80, 0, -1
            track["last_colours"] = np.repeat([[shade], [50], [50], [1]], clothing.BANDS, 1)
        self.paths.add(table, time)

    def untangle(self, since=0):
        self.paths.untangle(since, 3, self.tracks)

    def left_to_right(self, time):
        _, ids, rows = self.paths.at(np.array([time], float), overhang=0.01)
        return ids[rows[:, 0].argsort()].tolist()


def passing(walkers, times, swapped, shades=(DARK, DARK)):
    """Two people who meet after two seconds."""
    for time in times:
        first, second = (2, 1) if swapped and time > 2 else (1, 2)
        walkers.see(time, (first, 200 + 50 * time, shades[0]), (second, 400 - 50 * time, shades[1]))


@pytest.mark.parametrize("swapped", [False, True])
def test_people_who_pass_each_other_keep_their_ids_also_in_what_is_seen_later(swapped):
    passing(walkers := Walkers(2), TIMES, swapped)
    walkers.untangle()
    passing(walkers, TIMES + 4, swapped)
    assert [walkers.left_to_right(time) for time in (1, 3.5, 7)] == [[1, 2], [2, 1], [2, 1]]


def test_what_has_been_given_out_stays_as_it_is():
    passing(walkers := Walkers(2), TIMES, swapped=True)
    walkers.untangle(since=2.9)
    assert walkers.left_to_right(3.5) == [1, 2]


@pytest.mark.parametrize("swapped", [False, True])
def test_clothes_tell_two_who_meet_stop_and_turn_back(swapped):
    walkers = Walkers(2)
    for time in TIMES:
        first, second = (2, 1) if swapped and time > 2 else (1, 2)
        apart = 10 * (time - 2) ** 2
        walkers.see(time, (first, 300 - apart, DARK), (second, 300 + apart, LIGHT))
    walkers.untangle()
    assert walkers.left_to_right(3.5) == [1, 2]


@pytest.mark.parametrize(
    ("speed", "video_lost", "identity"),
    [(50, False, 1), (50, True, 2), (-50, False, 2)],
    ids=["walks on", "after lost video", "comes out of the same door"],
)
def test_a_broken_path_is_joined_only_if_it_is_one_walk(speed, video_lost, identity):
    walkers = Walkers(2)
    for time in TIMES[TIMES <= 1]:
        walkers.see(time, (1, 200 + 50 * time, DARK))
    walkers.see(1.5, (3, 700, LIGHT))
    walkers.tracks.ended_at = 1.2 if video_lost else -1
    for time in TIMES[TIMES >= 2]:
        walkers.see(time, (2, 275 + speed * (time - 1.5), DARK))
    walkers.untangle()
    assert walkers.left_to_right(3.5) == [identity]

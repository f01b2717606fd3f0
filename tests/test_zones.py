import numpy as np
import pytest
from crossings import DOOR, ROOM, stroll

from passerby import Counter, InputError, Zones

LINE = "points = [[10, 20], [30, 40]]"


def load(tmp_path, text):
    (tmp_path / "zones.toml").write_bytes(text.encode())
    return Zones.load(tmp_path / "zones.toml")


def test_reads_a_file_from_notepad_with_a_closed_polygon(tmp_path):
    text = (
        f'\ufeff[lines."Tür 1"]\r\n{LINE}\r\n[ignore.tv]\r\npoints = [[0, 0], [9.5, 0], [9, 9], [0, 0]]\r\n'
    )
    zones = load(tmp_path, text)
    assert zones == Zones({"Tür 1": [(10, 20), (30, 40)]}, ignore={"tv": [(0, 0), (9.5, 0), (9, 9)]})
    assert [polygon.shape for polygon in zones.ignored()] == [(3, 2)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"[line.door]\n{LINE}", "line is unknown. The keys here are: size, lines, zones, ignore"),
        ("size = 640", "size must be"),
        (f"[lines]\n{LINE}", "headed [lines.NAME]"),
        (f"[[lines]]\n{LINE}", "headed [lines.NAME]"),
        ("[lines.door]", "lines.door.points is missing"),
        ("[lines.door]\npoint = [[1, 2], [3, 4]]", "lines.door.point is unknown"),
        ("[lines.door]\npoints = 4", "lines.door.points must be a list"),
        ("[lines.door]\npoints = [10, 20, 30, 40]", "lines.door.points: point 1 must be [x, y]"),
        ('[lines."a b"]\npoints = [[1, 2], ["3", 4]]', 'lines."a b".points: point 2'),
        ("[lines.door]\npoints = [[1, 2], [nan, 4]]", "lines.door.points: point 2"),
        ("[lines.door]\npoints = [[1, 2], [true, 4]]", "lines.door.points: point 2"),
        ("[lines.door]\npoints = [[5, 5], [5, 5]]", "lines.door.points needs at least 2 different"),
        ("[lines.door]\npoints = [[0.1, 0.5], [0.9, 0.5]]", "lines.door.points look like fractions"),
        (f"[zones.queue]\n{LINE}", "zones.queue.points needs at least 3"),
        (f"[lines.door]\n{LINE}\nmin_dwell = 3", "lines.door.min_dwell is unknown"),
        (
            "[zones.a]\npoints = [[0, 0], [9, 0], [9, 9]]\nmin_dwell = '3s'",
            "zones.a.min_dwell must be seconds",
        ),
        ("[ignore.tv]\npoints = [[0, 0], [5, 5], [9, 9]]", "ignore.tv.points needs at least 3"),
        (f'[lines."\\u001b[2J"]\n{LINE}', "no control characters"),
        (f"[lines.door]\n{LINE}\n[lines.door]\n{LINE}", "line 3"),
        ("".join(f"[lines.a{n}]\n{LINE}\n" for n in range(201)), "more than 200"),
    ],
    ids=lambda value: value[:30],
)
def test_a_mistake_is_named(tmp_path, text, message):
    with pytest.raises(InputError) as caught:
        load(tmp_path, text)
    assert message in str(caught.value)
    assert "zones.toml" in str(caught.value)


def test_a_shape_outside_the_picture_is_pointed_out(caplog):
    Zones({"near": [(-5, 5), (900, 5)], "far": [(1000, 5), (1200, 5)]}).fitted((640, 480))
    assert caplog.messages == ["lines.far lies outside the picture, which is 640x480."]


def test_shapes_from_python_are_checked_like_those_in_a_file():
    from_numpy = Zones({"door": np.array(DOOR)}, {"room": list(np.float32(ROOM))}, size=np.array([640, 480]))
    assert from_numpy == Zones({"door": DOOR}, {"room": ROOM}, size=(640, 480))
    with pytest.raises(InputError, match=r"lines\.door\.points: point 2 must be"):
        Zones({"door": [(1, 2), object()]})


@pytest.mark.parametrize("by_hand", [False, True])
def test_the_counter_fits_shapes_to_the_picture_and_warns_once(caplog, by_hand):
    zones = Zones({"door": np.divide(DOOR, 2), "far": [(500, 5), (600, 5)]}, size=(320, 240))
    for _ in range(2):  # as when a camera reconnects
        counter = Counter(zones.fitted((640, 480)) if by_hand else zones)
        for people in stroll(150, 250, 5, size=(640, 480)):
            counter.update(people)
        assert counter.totals()["lines"]["door"] == {"in": 1, "out": 0}
    assert caplog.messages == ["lines.far lies outside the picture, which is 640x480."]

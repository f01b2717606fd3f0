"""The labels of lines and zones: where they go, and their letters."""

from itertools import combinations

import numpy as np
import pytest
from crossings import CROWDED, DOOR
from test_annotated import drawn
from walkers import people_at

from passerby import Zones
from passerby.geometry.polygons import depth
from passerby.render import lettering
from passerby.render.placement import Shape, place_labels

SIZE = (640, 480)


def distance(points, x, y):
    return max(-depth(np.array(points, np.float32), float(x), float(y)), 0)


@pytest.mark.parametrize("label", [(26, 26), (150, 16)])
def test_labels_are_apart_and_each_touches_or_leads_to_its_own_shape(label):
    shapes = [
        Shape(points, kind == "zones", label)
        for kind in ("lines", "zones")
        for points in getattr(CROWDED, kind).values()
    ]
    places = place_labels(shapes, SIZE, [clock := (0, 0, 200, 90)])
    for a, b in combinations([clock, *(place.box for place in places)], 2):
        assert any(a[n] + a[n + 2] <= b[n] or b[n] + b[n + 2] <= a[n] for n in (0, 1))
    for shape, ((left, top, width, height), leader) in zip(shapes, places, strict=True):
        assert left >= 0 and top >= 0 and left + width <= SIZE[0] and top + height <= SIZE[1]
        covered = [
            (x, y) for x in np.linspace(left, left + width, 40) for y in np.linspace(top, top + height, 5)
        ]
        assert min(distance(shape.points, *at) for at in (covered if leader is None else leader[1:])) < 10
        for other in shapes[:6]:
            assert other is shape or min(distance(other.points, *at) for at in covered) > 2


def test_a_shape_off_the_picture_or_without_room_has_no_label():
    outside = Shape([(-90, 5), (-50, 5)], False, (20, 20))
    places = place_labels(
        [outside, *[Shape(DOOR, False, (500, 300))] * 2, Shape(DOOR, False, (900, 9))], SIZE
    )
    assert [place is not None for place in places] == [False, True, False, False]


def picture_with(name):
    return drawn([people_at(0)], np.zeros((480, 640, 3), np.uint8), Zones({name: DOOR}))[0]


@pytest.mark.parametrize(
    "names",
    [("入口", "出口"), ("Вход", "Вдох"), ("Είσοδος", "Είδοσος"), ("مدخل", "مخرج"), ("门 Жя", "口 Жя")],
)
def test_names_in_other_scripts_have_their_own_letters(names, caplog):
    first, second = map(picture_with, names)
    if "No font" in caplog.text:
        pytest.skip("There is no font for this script")
    assert (first != second).any()


def test_a_name_that_no_font_has_gets_one_warning(caplog):
    for size in (12, 13):
        assert lettering.lettering("door \U000e0fff", size).any()
    assert caplog.text.count("No font on this computer") == 1

"""What the tests of pages share."""

import numpy as np

from passerby import Scene
from passerby.scene.evidence import Evidence
from passerby.scene.geometry import Geometry
from passerby.scene.regions import Regions

LAPTOP = {"viewport": {"width": 1366, "height": 900}}
PHONE = {"viewport": {"width": 360, "height": 740}, "has_touch": True, "is_mobile": True}
MARKUP = '</script></title><img src=x onerror=alert(1)> {{7*7}} "Tür" \\ \'' + "w" * 60

# People lean 30 degrees, and grow from 0 pixels at the top to 120 at the bottom. The top half is empty.
LEANING = Scene(
    Geometry((640, 480), np.array([(0.5, -0.866)] + [(0, 0)] * 5), np.array([60, 0, 80, 0, 0, 0]), (10, 120)),
    np.full((240, 320, 3), 120, np.uint8),
    Regions(
        np.array([[0, 1], [0, 1]], np.uint8), np.array([[1, 1], [0, 0]], bool), (0.25, 0.6), (False, True)
    ),
    Evidence(95, 1234, 0.9, ("Give it more footage.",)),
    "generic",
    b"",
    "facebook/detr-resnet-50",
)

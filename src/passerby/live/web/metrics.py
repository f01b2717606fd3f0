"""The site's present figures, for Prometheus. What is not known has no sample."""

from collections.abc import Iterator

from flask import Blueprint, Response
from prometheus_client import CollectorRegistry, Metric, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.registry import Collector

from passerby.live.buildings import Headcount
from passerby.live.status import Status
from passerby.live.web import supervisor

routes = Blueprint("metrics", __name__)

_Samples = list[tuple[list[str], float]]


@routes.get("/metrics")
def metrics() -> Response:
    registry = CollectorRegistry()
    registry.register(_Figures())
    return Response(generate_latest(registry), content_type="text/plain; version=0.0.4; charset=utf-8")


class _Figures(Collector):
    def collect(self) -> Iterator[Metric]:
        yield from _of_cameras(supervisor().statuses.copy())
        yield from _of_buildings(supervisor().headcounts)


def _of_cameras(every: dict[str, Status]) -> Iterator[Metric]:
    running = {name: each for name, each in every.items() if each.state == "running"}
    totals = {name: each.totals for name, each in every.items() if each.totals}
    yield _family("camera_up", "1 while it counts", "camera", [([n], n in running) for n in every])
    yield _family(
        "camera_state", "1 for its state", "camera state", [([n, s.state], 1) for n, s in every.items()]
    )
    for name, meaning, key, statuses in (
        ("camera_unconfirmed", "1 if it was moved, until its lines are confirmed", "unconfirmed", every),
        ("camera_frames_total", "Frames tracked", "frames", every),
        ("camera_dropped_frames_total", "Frames that came too fast to be tracked", "dropped", every),
        ("camera_lag_seconds", "From a frame's arrival to its tracking", "lag", running),
        ("camera_people", "People in view", "people", running),
    ):
        yield _family(name, meaning, "camera", [([n], getattr(s, key)) for n, s in statuses.items()])
    changed: _Samples = [([n], s.changed.time) for n, s in every.items() if s.changed]
    yield _family(
        "camera_changed_timestamp_seconds", "When its shapes or view last changed", "camera", changed
    )
    inside: _Samples = [
        ([n, zone], people) for n, s in running.items() for zone, people in s.occupancy.items()
    ]
    yield _family("zone_people", "People in a zone", "camera zone", inside)
    visits: _Samples = [([n, zone], z["visits"]) for n, t in totals.items() for zone, z in t["zones"].items()]
    yield _family("zone_visits_total", "Visits to a zone", "camera zone", visits)
    crossings: _Samples = [
        ([name, line, way], count)
        for name, each in totals.items()
        for line, ways in each["lines"].items()
        for way, count in ways.items()
    ]
    yield _family("line_crossings_total", "Crossings of a line", "camera line direction", crossings)


def _of_buildings(headcounts: dict[str, Headcount]) -> Iterator[Metric]:
    every = headcounts.items()
    yield _family("building_people", "People inside", "building", [([n], h.people) for n, h in every])
    capacities: _Samples = [([n], h.capacity) for n, h in every if h.capacity]
    yield _family("building_capacity", "People with whom it is full", "building", capacities)
    doubts: _Samples = [([n], bool(h.doubts)) for n, h in every]
    yield _family("building_uncertain", "1 while a door is not counted", "building", doubts)


def _family(name: str, meaning: str, labels: str, samples: _Samples) -> Metric:
    kind = CounterMetricFamily if name.endswith("_total") else GaugeMetricFamily
    family = kind(f"passerby_{name}", meaning, labels=labels.split())
    for values, value in samples:
        family.add_metric(values, value)
    return family

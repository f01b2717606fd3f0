"""The constant-velocity Kalman filter of [VB] 3.6, on true time steps.

Its state is a record with `FIELDS`. Both axes have the same noise, so they share one 2x2 covariance.
"""

from typing import Any

from passerby.compiling import inlined
from passerby.geometry.boxes import Array

# Noise is in person-heights, so near and far people are treated alike.
POSITION_NOISE = 0.05
ACCELERATION_NOISE = 0.1  # how far speed wanders in a second; little, to carry people through each other
FIRST_SPEED_NOISE = 0.7
FLOW_NOISE = 0.1

# The filter moves the centre of `box`.
FIELDS = [
    ("box", float, 6),
    *[(name, float) for name in ("time", "vx", "vy", "variance", "covariance", "speed_variance")],
]
State = Any


@inlined
def begin(state: State, box: Array, time: float) -> None:
    for column in range(6):
        state.box[column] = box[column]
    state.time, state.vx, state.vy = time, 0.0, 0.0
    state.variance, state.covariance, state.speed_variance = POSITION_NOISE**2, 0.0, FIRST_SPEED_NOISE**2


@inlined
def at(state: State, time: float) -> tuple[float, float]:
    return state.box[0] + state.vx * (time - state.time), state.box[1] + state.vy * (time - state.time)


@inlined
def predict(state: State, time: float) -> None:
    state.variance, state.covariance, state.speed_variance = spread(state, time - state.time)
    (state.box[0], state.box[1]), state.time = at(state, time), time


@inlined
def spread(state: State, step: float) -> tuple[float, float, float]:
    """The variance of place, its covariance with speed, and the variance of speed, `step` seconds on."""
    wander = ACCELERATION_NOISE**2
    return (
        state.variance + step * (2 * state.covariance + step * (state.speed_variance + wander * step / 3)),
        state.covariance + step * (state.speed_variance + wander * step / 2),
        state.speed_variance + wander * step,
    )


@inlined
def steer(state: State, dx: float, dy: float, time: float) -> None:
    """Takes the speed from a measured step, which ends at `time`."""
    if time > state.time:
        state.vx, state.vy = dx / (time - state.time), dy / (time - state.time)
        state.covariance, state.speed_variance = 0.0, FLOW_NOISE**2


@inlined
def correct(state: State, x: float, y: float, noise: float) -> None:
    """Takes in a measurement whose error is `noise` times the usual."""
    total = state.variance + (POSITION_NOISE * noise) ** 2
    gain, speed_gain = state.variance / total, state.covariance / total
    dx, dy = x - state.box[0], y - state.box[1]
    state.box[0] += gain * dx
    state.box[1] += gain * dy
    state.vx += speed_gain * dx
    state.vy += speed_gain * dy
    state.speed_variance -= speed_gain * state.covariance
    state.covariance *= 1 - gain
    state.variance *= 1 - gain

"""The constant-velocity Kalman filter of [VB] 3.6, on true time steps."""

# Noise is in person-heights, so near and far people are treated alike.
POSITION_NOISE = 0.05
ACCELERATION_NOISE = 0.2  # how far speed wanders in a second
FIRST_SPEED_NOISE = 0.7
FLOW_NOISE = 0.2


class Kalman:
    """Both axes have the same noise, so they share one 2x2 covariance, held as three numbers."""

    __slots__ = ("_covariance", "_speed_variance", "time", "variance", "vx", "vy", "x", "y")

    def __init__(self, x: float, y: float, time: float) -> None:
        self.x, self.y, self.time = x, y, time
        self.vx = self.vy = 0.0
        self.variance, self._covariance, self._speed_variance = POSITION_NOISE**2, 0.0, FIRST_SPEED_NOISE**2

    def at(self, time: float) -> tuple[float, float]:
        return self.x + self.vx * (time - self.time), self.y + self.vy * (time - self.time)

    def predict(self, time: float) -> None:
        step, wander = time - self.time, ACCELERATION_NOISE**2
        (self.x, self.y), self.time = self.at(time), time
        self.variance += step * (2 * self._covariance + step * (self._speed_variance + wander * step / 3))
        self._covariance += step * (self._speed_variance + wander * step / 2)
        self._speed_variance += wander * step

    def steer(self, dx: float, dy: float, time: float) -> None:
        """Takes the speed from a measured step, which ends at `time`."""
        if time > self.time:
            self.vx, self.vy = dx / (time - self.time), dy / (time - self.time)
            self._covariance, self._speed_variance = 0.0, FLOW_NOISE**2

    def correct(self, x: float, y: float, noise: float) -> None:
        """Takes in a measurement whose error is `noise` times the usual."""
        total = self.variance + (POSITION_NOISE * noise) ** 2
        gain, speed_gain = self.variance / total, self._covariance / total
        dx, dy = x - self.x, y - self.y
        self.x += gain * dx
        self.y += gain * dy
        self.vx += speed_gain * dx
        self.vy += speed_gain * dy
        self._speed_variance -= speed_gain * self._covariance
        self._covariance *= 1 - gain
        self.variance *= 1 - gain

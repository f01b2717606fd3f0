// Points are [x, y].

export const plus = (a, b, times = 1) => [a[0] + times * b[0], a[1] + times * b[1]];
export const minus = (a, b) => plus(a, b, -1);
export const dot = (a, b) => a[0] * b[0] + a[1] * b[1];
export const distance = (a, b) => Math.hypot(...minus(a, b));
export const between = (a, b, share = 0.5) => plus(a, minus(b, a), share);
export const direction = (from, to) => minus(to, from).map(part => part / (distance(from, to) || 1));
export const rightOf = ([x, y]) => [-y, x];
export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
export const segments = points => points.slice(1).map((point, index) => [points[index], point]);

/** The top left and bottom right corners of the box round `points`. */
export const bounds = points =>
  [Math.min, Math.max].map(most => [0, 1].map(axis => most(...points.map(point => point[axis]))));

export function distanceToSegment(point, [a, b]) {
  const along = direction(a, b);
  return distance(point, plus(a, along, clamp(dot(minus(point, a), along), 0, distance(a, b))));
}

export function encloses(polygon, [x, y]) {
  const passed = segments([...polygon, polygon[0]]).filter(([a, b]) =>
    a[1] > y !== b[1] > y && x < between(a, b, (y - a[1]) / (b[1] - a[1]))[0]);
  return passed.length % 2 === 1;
}

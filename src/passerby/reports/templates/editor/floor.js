// The map between the picture and the floor, and the grid that shows it. It follows scene/floor.py.
//
// A floor is {size, homography, distortion}, or null where metres are not known.

import { bounds, distance } from "./points.js";

const MIN_NEARNESS = 0.1;
const GRID_MARGIN = 2; // metres round the places that matter
const SPACINGS = [1, 5, 25, 100, 1000]; // metres
const MAX_LINES = 70;
const LINE_STEPS = 40;

const inner = (a, b) => a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
const cross = (a, b) => [1, 2, 0].map(i => a[i] * b[(i + 1) % 3] - a[(i + 1) % 3] * b[i]);
const apply = (rows, vector) => rows.map(row => inner(row, vector));
const transposed = rows => [0, 1, 2].map(column => rows.map(row => row[column]));
const times = (a, b) => a.map(row => apply(transposed(b), row));
const volume = ([a, b, c]) => inner(a, cross(b, c));
const inverse = ([a, b, c]) =>
  transposed([cross(b, c), cross(c, a), cross(a, b)]).map(row => row.map(part => part / volume([a, b, c])));

/** For a point in a picture of `size`, which may be another stream than the floor's own. */
function rayOf(floor, point, size) {
  const [x, y] = point.map((part, axis) => ((2 * part) / size[axis] - 1) * floor.size[axis] / Math.max(...floor.size));
  return [x, y, 1 + floor.distortion * (x * x + y * y)];
}

/** Null above the horizon, and close to it. */
export function toMetres(floor, point, size) {
  const [x, y, nearness] = apply(floor.homography, rayOf(floor, point, size));
  return nearness > MIN_NEARNESS ? [x / nearness, y / nearness] : null;
}

function toPixels(floor, backwards, place, size) {
  const [x, y, z] = apply(backwards, [...place, 1]);
  const depth = z + Math.sqrt(z * z - 4 * floor.distortion * (x * x + y * y));
  return depth > 0 ? [x, y].map((part, axis) => ((part / depth) * Math.max(...floor.size) / floor.size[axis] + 0.5) * size[axis]) : null;
}

/** The `fitted` floor, corrected by a measure. Throws an error that says why there is none. */
export function measuredFloor(fitted, { points, metres }, size) {
  if (points.length === 2) {
    if (!fitted) throw new Error("A length is not enough for this camera. Measure four points.");
    const ends = points.map(point => toMetres(fitted, point, size));
    if (ends.includes(null) || !distance(...ends)) throw new Error("Put both ends on the floor, apart, and nearer to the camera.");
    if (!(metres >= 0.01 && metres <= 1e4)) throw new Error("Give its length in metres.");
    const scales = [metres / distance(...ends), metres / distance(...ends), 1];
    return { ...fitted, homography: fitted.homography.map((row, number) => row.map(part => part * scales[number])) };
  }
  if (!metres.flat().every(part => part !== null && Math.abs(part) <= 1e4)) throw new Error("Give x and y in metres for each point.");
  const lens = fitted ?? { size, distortion: 0 };
  const rays = points.map(point => rayOf(lens, point, size));
  const homography = times(frameOf(metres.map(place => [...place, 1])), inverse(frameOf(rays)));
  const [, second, third] = rays.map(ray => inner(homography[2], ray)).sort((a, b) => a - b);
  const floor = { ...lens, homography: homography.map(row => row.map(part => (2 * part) / (second + third))) };
  if (points.some(point => !toMetres(floor, point, size))) throw new Error("These metres do not fit the points. Check their order.");
  return floor;
}

/** The homography that takes the three axes and (1, 1, 1) to four homogeneous points. */
function frameOf(points) {
  const volumes = points.map(leftOut => Math.abs(volume(points.filter(point => point !== leftOut))));
  if (Math.min(...volumes) <= 1e-3 * Math.max(...volumes)) throw new Error("Three of the points are in one straight line. Spread them out.");
  const columns = transposed(points.slice(0, 3));
  const weights = apply(inverse(columns), points[3]);
  return columns.map(row => row.map((part, column) => part * weights[column]));
}

/** {path, spacing}: an SVG path of squares of so many metres, round the `spots` of the picture. */
export function gridOn(floor, spots, size) {
  const places = spots.map(spot => toMetres(floor, spot, size)).filter(Boolean);
  if (!places.length) return { path: "", spacing: 1 };
  const [least, most] = bounds(places);
  const spacing = SPACINGS.find(each => distance(least, most) < each * MAX_LINES);
  if (!spacing) return { path: "", spacing: 1 };
  const low = least.map(part => Math.floor((part - GRID_MARGIN) / spacing) * spacing);
  const high = most.map(part => Math.ceil((part + GRID_MARGIN) / spacing) * spacing);
  const backwards = inverse(floor.homography);
  const near = point => point?.every((part, axis) => Math.abs(part / size[axis] - 0.5) < 1.5);
  let path = "";
  for (const [axis, other] of [[0, 1], [1, 0]]) {
    for (let at = low[axis]; at <= high[axis]; at += spacing) {
      let drawing = false;
      for (let step = 0; step <= LINE_STEPS; step++) {
        const along = low[other] + ((high[other] - low[other]) * step) / LINE_STEPS;
        const point = toPixels(floor, backwards, axis ? [along, at] : [at, along], size);
        if (near(point)) path += `${drawing ? "L" : "M"}${point.map(part => part.toFixed(1))}`;
        drawing = near(point);
      }
    }
  }
  return { path, spacing };
}

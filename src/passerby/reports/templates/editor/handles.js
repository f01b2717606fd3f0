// What can be taken hold of on the picture.

import { between, bounds, direction, distance, distanceToSegment, encloses, plus, rightOf } from "./points.js";
import { edges, isMeasure, isOpen } from "./shapes.js";

const KNOB_OFFSET = 36; // screen pixels
const KNOB_MARGIN = 16;
const MIN_SPLIT = 56; // a shorter edge has no room for a handle between its corners'

/** Corners, the middles of an area's edges, and a knob that moves it all. Each is {role, at, index}. */
export function handlesOf(shape, view) {
  const { unit } = view;
  const corners = shape.points.map((at, index) => ({ role: "corner", at, index }));
  const middles = isOpen(shape) || isMeasure(shape) ? [] : edges(shape).flatMap((edge, index) =>
    distance(...edge) < MIN_SPLIT * unit ? [] : { role: "middle", at: between(...edge), index: index + 1 });
  return [...corners, ...middles, { role: "knob", at: view.within(knobOf(shape, unit), KNOB_MARGIN) }];
}

/** The edge that carries a line's arrow. */
export const middleEdge = line => edges(line)[Math.floor((line.points.length - 1) / 2)];

/** Beside the shape, so that a swipe that starts on the shape itself never moves it. */
function knobOf(shape, unit) {
  if (isOpen(shape)) {
    const edge = middleEdge(shape);
    return plus(between(...edge), rightOf(direction(...edge)), -KNOB_OFFSET * unit);
  }
  const [low, high] = bounds(shape.points);
  return [between(low, high)[0], high[1] + KNOB_OFFSET * unit];
}

export function handleAt(point, shape, view, reach) {
  const gap = handle => distance(handle.at, point);
  const near = shape ? handlesOf(shape, view).filter(handle => gap(handle) < reach) : [];
  return near.sort((a, b) => gap(a) - gap(b))[0];
}

/** Outlines come before insides, and small areas before large ones, so that each can be reached. */
export function shapeAt(point, shapes, reach) {
  const gap = shape => Math.min(...edges(shape).map(edge => distanceToSegment(point, edge)));
  const under = shapes.filter(shape => gap(shape) < reach || (!isOpen(shape) && encloses(shape.points, point)));
  return under.sort((a, b) => gap(a) - gap(b))[0] ?? null;
}

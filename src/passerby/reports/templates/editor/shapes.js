// A shape is {kind, name, points, min_dwell}, as in zones.toml, with points in the video's pixels.
// A measure is a shape of the kind "length" or "corners", with `metres`. What is not yet typed is null.

import { dot, minus, rightOf, segments } from "./points.js";

export const NOUNS = { lines: "line", zones: "zone", ignore: "ignored" };

export const MEASURES = {
  length: { points: 2, metres: null },
  corners: { points: 4, metres: [[0, 0], [null, null], [null, null], [null, null]] },
};

export const isLine = shape => shape.kind === "lines";
export const isMeasure = shape => shape.kind in MEASURES;
export const isOpen = shape => isLine(shape) || shape.kind === "length";
export const edges = shape => segments(isOpen(shape) ? shape.points : [...shape.points, shape.points[0]]);

export function hasExtent(shape) {
  if (isMeasure(shape)) return shape.points.length === MEASURES[shape.kind].points;
  const offsets = shape.points.map(point => minus(point, shape.points[0]));
  const other = offsets.find(([x, y]) => x || y);
  return Boolean(other) && (isLine(shape) || offsets.some(offset => dot(offset, rightOf(other))));
}

/** Why a file with this shape would be refused, or "". */
export function problemWith(shape, shapes) {
  if (isMeasure(shape)) return ""; // metres.js judges those
  if (!shape.name) return "Give it a name.";
  if (shapes.some(each => each !== shape && each.kind === shape.kind && each.name === shape.name)) {
    return "Another one has this name.";
  }
  return hasExtent(shape) ? "" : "Move its points apart.";
}

export function toToml(shapes, size) {
  const list = value => JSON.stringify(value).replaceAll(",", ", ").replaceAll("null", "nan");
  const table = ({ kind, name, points, min_dwell }) => {
    const key = /^[\w-]+$/.test(name) ? name : JSON.stringify(name);
    const dwell = min_dwell ? `min_dwell = ${min_dwell}\n` : "";
    return `\n[${kind}.${key}]\npoints = ${list(points)}\n${dwell}`;
  };
  const tables = Object.keys(NOUNS).flatMap(kind => shapes.filter(shape => shape.kind === kind)).map(table);
  for (const { points, metres } of shapes.filter(isMeasure)) {
    tables.push(`\n[measure]\npoints = ${list(points)}\nmetres = ${list(metres)}\n`);
  }
  return `size = [${size.join(", ")}] # of the picture these were drawn on\n${tables.join("")}`;
}

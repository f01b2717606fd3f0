// A shape is {kind, name, points, min_dwell}, as in zones.toml, with points in the video's pixels.

import { dot, minus, rightOf, segments } from "./points.js";

export const NOUNS = { lines: "line", zones: "zone", ignore: "ignored" };

export const isLine = shape => shape.kind === "lines";
export const edges = shape => segments(isLine(shape) ? shape.points : [...shape.points, shape.points[0]]);

export function hasExtent(shape) {
  const offsets = shape.points.map(point => minus(point, shape.points[0]));
  const other = offsets.find(([x, y]) => x || y);
  return Boolean(other) && (isLine(shape) || offsets.some(offset => dot(offset, rightOf(other))));
}

/** Why a file with this shape would be refused, or "". */
export function problemWith(shape, shapes) {
  if (!shape.name) return "Give it a name.";
  if (shapes.some(each => each !== shape && each.kind === shape.kind && each.name === shape.name)) {
    return "Another one has this name.";
  }
  return hasExtent(shape) ? "" : "Move its points apart.";
}

export function toToml(shapes, size) {
  const table = ({ kind, name, points, min_dwell }) => {
    const key = /^[\w-]+$/.test(name) ? name : JSON.stringify(name);
    const dwell = min_dwell ? `min_dwell = ${min_dwell}\n` : "";
    return `\n[${kind}.${key}]\npoints = [${points.map(([x, y]) => `[${x}, ${y}]`).join(", ")}]\n${dwell}`;
  };
  const tables = Object.keys(NOUNS).flatMap(kind => shapes.filter(shape => shape.kind === kind)).map(table);
  return `size = [${size.join(", ")}] # of the picture these were drawn on\n${tables.join("")}`;
}

// Draws the shapes over the picture. Letters, arrows and handles keep their size at any zoom.

import { handlesOf, middleEdge } from "./handles.js";
import { between, clamp, direction, distance, plus, rightOf } from "./points.js";
import { isLine, isOpen } from "./shapes.js";

const RADII = { corner: 6, middle: 3.5, knob: 12 }; // screen pixels
const FOUR_WAYS = "M-7 0H7M0-7V7M-4.5-2.5-7 0l2.5 2.5M4.5-2.5 7 0 4.5 2.5M-2.5-4.5 0-7l2.5 2.5M-2.5 4.5 0 7l2.5-2.5";

/** `cursor` is where the draft's next point would go, if that is known. */
export function paint(layer, { shapes, chosen, draft }, view, cursor, isFlagged) {
  const { unit } = view;
  const [[left], [right]] = view.corners;
  const groups = shapes.filter(shape => shape !== chosen).concat(chosen ?? []).map(shape => {
    const group = outline(shape, unit);
    for (const [name, [x, y]] of captions(shape, isFlagged)) {
      const half = Math.min(4.5 * name.length * unit, (right - left) / 2);
      const inView = x >= left && x <= right;
      label(group, [inView ? clamp(x, left + half, right - half) : x, y < 0 ? y + 17 * unit : y - 17 * unit], name, unit);
    }
    if (shape === chosen) for (const handle of handlesOf(shape, view)) drawHandle(group, handle, unit);
    return group;
  });
  if (draft?.points.length) {
    groups.push(outline({ ...draft, points: cursor ? [...draft.points, cursor] : draft.points }, unit));
    groups.at(-1).classList.add("draft");
    for (const at of draft.points) drawHandle(groups.at(-1), { role: "corner", at }, unit);
  }
  layer.replaceChildren(...groups);
}

/** Each text, with the point that it stands over. */
function captions(shape, isFlagged) {
  if (shape.kind === "corners") return shape.points.map((point, number) => ["ABCD"[number], point]);
  if (shape.kind === "length") return [[`${shape.metres ?? "?"} m`, between(...shape.points)]];
  const highest = shape.points.reduce((top, point) => (point[1] < top[1] ? point : top));
  return [[isFlagged(shape) ? `${shape.name} (!)` : shape.name, highest]];
}

function svg(tag, attributes, parent) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  parent?.append(element);
  return element;
}

function label(group, [x, y], text, unit) {
  const element = svg("text", { x, y, "font-size": 13 * unit }, group);
  element.textContent = text;
  return element;
}

function outline(shape, unit) {
  const group = svg("g", { class: `shape ${shape.kind}` });
  for (const role of ["halo", "edge"]) {
    svg(isOpen(shape) ? "polyline" : "polygon", { class: role, points: shape.points }, group);
  }
  const edge = isLine(shape) && middleEdge(shape);
  if (edge && distance(...edge)) {
    const along = direction(...edge);
    const at = (inward, aside = 0) => plus(plus(between(...edge), rightOf(along), inward * unit), along, aside * unit);
    for (const role of ["halo", "arrow"]) {
      svg("path", { class: role, d: `M${at(0)}L${at(26)}M${at(18, -7)}L${at(26)}L${at(18, 7)}` }, group);
    }
    label(group, at(40), "in", unit).classList.add("inward");
  }
  return group;
}

function drawHandle(group, { role, at }, unit) {
  const handle = svg("g", { class: `handle ${role}`, transform: `translate(${at}) scale(${unit})` }, group);
  svg("circle", { r: RADII[role] }, handle);
  if (role === "knob") svg("path", { d: FOUR_WAYS }, handle);
}

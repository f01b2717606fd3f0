// The zone editor. A shape is {kind, name, points, min_dwell}, as in zones.toml, with points in the video's pixels.

const $ = (selector, within = document) => within.querySelector(selector);
const stage = $("#stage");
const start = JSON.parse($("#start").textContent);
const NOUNS = { lines: "line", zones: "zone", ignore: "ignored" };
const REACH = 14; // screen pixels within which a finger means a point
const DOUBLE_CLICK = 400; // milliseconds
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

let shapes = start.shapes;
let chosen = null; // the shape that has handles
let draft = null; // the shape being drawn
let cursor = null; // where its next point would go
let drag = null;
let pressed = {}; // the last press on the picture
let saved = toml();
const history = [JSON.stringify(shapes)];

// The file

function toml() {
  const tables = Object.keys(NOUNS).flatMap(kind => shapes.filter(shape => shape.kind === kind));
  return `size = [${start.size.join(", ")}] # of the picture these were drawn on\n` + tables.map(({ kind, name, points, min_dwell }) => {
    const key = /^[\w-]+$/.test(name) ? name : JSON.stringify(name);
    const dwell = min_dwell ? `min_dwell = ${min_dwell}\n` : "";
    return `\n[${kind}.${key}]\npoints = [${points.map(([x, y]) => `[${x}, ${y}]`).join(", ")}]\n${dwell}`;
  }).join("");
}

function hasExtent({ kind, points }) {
  const [[x0, y0]] = points;
  const other = points.find(([x, y]) => x !== x0 || y !== y0);
  if (!other || kind === "lines") return Boolean(other);
  return points.some(([x, y]) => (x - x0) * (other[1] - y0) !== (y - y0) * (other[0] - x0));
}

function problemWith(shape) {
  if (!shape.name) return "Give it a name.";
  if (shapes.some(each => each !== shape && each.kind === shape.kind && each.name === shape.name)) {
    return "Another one has this name.";
  }
  return hasExtent(shape) ? "" : "Move its points apart.";
}

function save() {
  const link = document.createElement("a");
  saved = toml();
  link.href = URL.createObjectURL(new Blob([saved], { type: "application/toml" }));
  link.download = "zones.toml";
  link.click();
}

// Drawing

const pixel = () => 1 / stage.getScreenCTM().a;
const distance = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);
const between = (a, b) => [(a[0] + b[0]) / 2, (a[1] + b[1]) / 2];

function add(parent, tag, attributes, text = "") {
  const element = parent.appendChild(document.createElementNS(stage.namespaceURI, tag));
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.textContent = text;
  return element;
}

function drawShape(shape, unit) {
  const points = shape === draft && cursor ? [...shape.points, cursor] : shape.points;
  if (!points.length) return;
  const group = add($("#shapes"), "g", { class: `shape ${shape.kind}`, "data-shape": shapes.indexOf(shape) });
  const label = ([x, y], text) => add(group, "text", { x, y, "font-size": 13 * unit }, text);
  const handle = ([cx, cy], role, index) => {
    add(group, "circle", { class: "handle", cx, cy, r: REACH * unit, [`data-${role}`]: index });
    add(group, "circle", { class: `dot ${role}`, cx, cy, r: (role === "corner" ? 5.5 : 3.5) * unit });
  };
  const isLine = shape.kind === "lines";
  for (const role of ["grip", "halo", "edge"]) add(group, isLine ? "polyline" : "polygon", { class: role, points });

  const [a, b] = points.slice(Math.floor((points.length - 1) / 2));
  if (isLine && b && distance(a, b)) {
    const [x, y] = between(a, b);
    const [dx, dy] = [0, 1].map(axis => (b[axis] - a[axis]) * unit / distance(a, b));
    const at = (inward, along) => [x - dy * inward + dx * along, y + dx * inward + dy * along];
    for (const role of ["halo", "arrow"]) {
      add(group, "path", { class: role, d: `M${at(0, 0)}L${at(26, 0)}M${at(18, -7)}L${at(26, 0)}L${at(18, 7)}` });
    }
    label(at(40, 0), "in").classList.add("inward");
  }
  if (shape !== draft) {
    const [x, y] = points.reduce((top, point) => (point[1] < top[1] ? point : top));
    const half = Math.min(4 * shape.name.length * unit, start.size[0] / 2);
    label([Math.min(Math.max(x, half), start.size[0] - half), Math.max(y - 17 * unit, 6 * unit)], shape.name);
  }
  if (shape === chosen && !isLine) {
    points.forEach((point, index) => handle(between(point, points.at(index - 1)), "middle", index));
  }
  if (shape === chosen || shape === draft) shape.points.forEach((point, index) => handle(point, "corner", index));
}

function hint() {
  if (draft?.kind === "lines") return "Click both ends of the line, on the floor: people count at their feet.";
  if (draft) return "Click each corner, round where the feet are. Click the first again to finish.";
  if (chosen?.kind === "lines") return "Drag the line or its ends. The arrow points in; Flip turns it round.";
  if (chosen) return "Drag the shape or a corner. A small dot adds a corner; a double click removes one.";
  return shapes.length ? "Click a shape to change it, or draw another." : "Choose Line, Zone or Ignore, then draw on the picture.";
}

function draw() {
  $("#shapes").replaceChildren();
  // Lines lie over areas, and the chosen shape over all, so that each can be reached.
  const height = shape => (shape === chosen ? 2 : shape.kind === "lines");
  const unit = pixel();
  for (const shape of [...shapes].sort((a, b) => height(a) - height(b))) drawShape(shape, unit);
  if (draft) drawShape(draft, unit);

  stage.classList.toggle("drawing", Boolean(draft));
  stage.classList.toggle("editing", Boolean(chosen));
  for (const button of document.querySelectorAll("[data-draw]")) {
    button.setAttribute("aria-pressed", button.dataset.draw === draft?.kind);
  }
  shapes.forEach((shape, index) => {
    const row = $("#list").children[index];
    row.classList.toggle("chosen", shape === chosen);
    $(".problem", row).textContent = problemWith(shape);
  });
  if ($("#hint").textContent !== hint()) $("#hint").textContent = hint();
  $("#done").hidden = !(draft?.points.length > 2);
  $("#undo").hidden = !$("#done").hidden;
  $("#undo").disabled = history.length < 2;
  $("#none").hidden = shapes.length > 0;
  $("#save").disabled = shapes.some(problemWith) || (!shapes.length && toml() === saved);
  $("#toml").textContent = toml();
}

function list() {
  $("#list").replaceChildren(...shapes.map(shape => {
    const row = $("#row").content.firstElementChild.cloneNode(true);
    const name = $("input", row);
    row.className = shape.kind;
    name.value = shape.name;
    name.onfocus = () => choose(shape);
    name.oninput = () => {
      shape.name = name.value.replace(/[\p{Cc}\p{Cs}]/gu, " ").trim();
      draw();
    };
    name.onchange = record;
    name.onkeydown = event => {
      if (event.key === "Enter") stage.focus({ preventScroll: true });
    };
    $(".flip", row).hidden = shape.kind !== "lines";
    $(".flip", row).onclick = () => {
      shape.points.reverse();
      record();
    };
    $(".delete", row).onclick = () => remove(shape);
    return row;
  }));
}

// Changes

function record() {
  if (JSON.stringify(shapes) !== history.at(-1)) history.push(JSON.stringify(shapes));
  draw();
}

function undo() {
  if (history.length > 1) history.pop();
  shapes = JSON.parse(history.at(-1));
  list();
  choose(null);
}

function choose(shape) {
  [chosen, draft, cursor] = [shape, null, null];
  draw();
}

function remove(shape) {
  shapes = shapes.filter(each => each !== shape);
  chosen = null;
  list();
  record();
}

function finishDraft() {
  if (!draft.points.length || !hasExtent(draft)) return;
  let number = 1;
  while (shapes.some(shape => shape.name === `${NOUNS[draft.kind]}-${number}`)) number++;
  shapes.push({ ...draft, name: `${NOUNS[draft.kind]}-${number}` });
  list();
  choose(shapes.at(-1));
  record();
  if (pressed.pointerType !== "touch") { // on a phone, the keyboard would cover the picture
    const name = $("#list li:last-child input");
    name.focus({ preventScroll: true });
    name.select();
  }
}

function extendDraft(point) {
  const { kind, points } = draft;
  const repeats = [points[0], points.at(-1)].some(end => end && distance(end, point) < REACH * pixel());
  if (!repeats) points.push(point);
  if (kind === "lines" || repeats) finishDraft();
  draw();
}

// Pointer and keys

function placeOf(event) {
  const { x, y } = new DOMPoint(event.clientX, event.clientY).matrixTransform(stage.getScreenCTM().inverse());
  const box = stage.viewBox.baseVal;
  const within = (value, low, length) => Math.round(Math.min(Math.max(value, low), low + length));
  return [within(x, box.x, box.width), within(y, box.y, box.height)];
}

stage.onpointerdown = event => {
  if (event.button || !event.isPrimary) return;
  stage.focus({ preventScroll: true });
  stage.setPointerCapture(event.pointerId);
  const from = placeOf(event);
  const { corner, middle } = event.target.dataset;
  // Handles are redrawn between two clicks, so the browser reports no double click on them.
  const twice = corner && corner === pressed.corner && event.timeStamp - pressed.timeStamp < DOUBLE_CLICK;
  pressed = { corner: !draft && !twice && corner, timeStamp: event.timeStamp, pointerType: event.pointerType };
  if (draft) {
    if (draft.kind === "lines" && !draft.points.length) extendDraft(from); // so that one drag draws a line
    return;
  }
  const shape = shapes[event.target.closest(".shape")?.dataset.shape] ?? null;
  if (middle) shape.points.splice(middle, 0, from);
  if (twice && shape.points.length > (shape.kind === "lines" ? 2 : 3)) shape.points.splice(corner, 1);
  else drag = shape && { from, points: structuredClone(shape.points), only: corner ?? middle };
  choose(shape);
};

stage.onmousedown = event => event.preventDefault(); // or the browser would take the focus from a new name

stage.onpointermove = event => {
  const [x, y] = placeOf(event);
  if (draft) cursor = [x, y];
  else if (drag && chosen) {
    // A click is never quite still, and must not move what it chooses.
    drag.moving ||= distance(drag.from, [x, y]) > 3 * pixel();
    if (!drag.moving) return;
    pressed.corner = null;
    const [dx, dy] = [x - drag.from[0], y - drag.from[1]];
    chosen.points = drag.points.map((point, index) =>
      drag.only === undefined || Number(drag.only) === index ? moved(point, dx, dy) : point);
  } else return;
  draw();
};

const moved = ([x, y], dx, dy) => [Math.round(x + dx), Math.round(y + dy)];

stage.onpointerup = stage.onpointercancel = event => {
  if (event.button > 0 || !event.isPrimary) return;
  drag = cursor = null;
  if (draft && event.type === "pointerup") extendDraft(placeOf(event));
  record();
};

document.onkeydown = event => {
  if (event.target.matches("#list input")) return;
  if (event.key === "Escape") choose(null);
  else if (event.key === "z" && (event.ctrlKey || event.metaKey)) undo();
  else if (event.key === "Enter" && draft?.points.length) finishDraft();
  else if (["Delete", "Backspace"].includes(event.key) && chosen) remove(chosen);
  else if (event.key in ARROWS && chosen) {
    chosen.points = chosen.points.map(point => moved(point, ...ARROWS[event.key]));
    record();
  } else return;
  event.preventDefault();
};

for (const button of document.querySelectorAll("[data-draw]")) {
  button.onclick = () => {
    const kind = button.dataset.draw;
    [chosen, draft] = [null, draft?.kind === kind ? null : { kind, points: [] }];
    draw();
  };
}
$("#done").onclick = finishDraft;
$("#undo").onclick = undo;
$("#save").onclick = save;
window.onbeforeunload = event => {
  if (toml() !== saved) event.preventDefault();
};

list();
new ResizeObserver(draw).observe(stage.parentElement);
draw();

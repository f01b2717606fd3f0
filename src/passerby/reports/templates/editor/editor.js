// The editor of lines and zones. Its markup and picture come from the macro in editor.html.

import { adviceOn } from "./advice.js";
import { Drawing } from "./drawing.js";
import { Gestures } from "./gestures.js";
import { pressKey } from "./keys.js";
import { List, setText } from "./list.js";
import { Metres } from "./metres.js";
import { paint } from "./paint.js";
import { between, bounds, minus } from "./points.js";
import { isLine, isMeasure, problemWith, toToml } from "./shapes.js";
import { View } from "./view.js";

const ZOOM_STEP = 1.6;

/**
 * Brings the editor in `root` to life. `save` is given the text of zones.toml, and may be async. If it throws,
 * its message is shown and the shapes stay unsaved. `root` has the class "saved" while what it shows is saved.
 */
export function startEditor(root, save) {
  const part = selector => root.querySelector(selector);
  const { size, shapes, ground, floor } = JSON.parse(part("#start").textContent);
  const stage = part("#stage");
  const drawing = new Drawing(shapes, show);
  const view = new View(stage, show);
  const gestures = new Gestures(stage, drawing, view);
  const list = new List(root, drawing, {
    bringBack: shape => drawing.move(shape, minus(between(...view.corners), between(...bounds(shape.points)))),
    leave: () => stage.focus({ preventScroll: true }),
  });
  const metres = new Metres(root, drawing, { size, fitted: floor, spots: ground?.walks.flat() ?? [] });
  const toml = () => toToml(drawing.shapes, size);
  const opened = toml();
  let saved = null;
  let refusal = null; // why the last save failed: {message, draft, text}, until either of those changes
  const isChanged = () => toml() !== (saved ?? opened) || drawing.draft?.points.length > 0;

  const advised = new Map(); // by kind and points, which outlast the shapes that undo replaces
  const lastAdvice = new WeakMap(); // by shape
  function adviceFor(shape) {
    if (isMeasure(shape)) return "";
    // Not during a drag: the page would shift under the pointer as warnings come and go.
    if (gestures.dragging) return lastAdvice.get(shape) ?? "";
    const place = `${shape.kind} ${shape.points}`;
    if (!advised.has(place)) advised.set(place, adviceOn(shape, size, ground));
    lastAdvice.set(shape, advised.get(place));
    return advised.get(place);
  }

  function show() {
    const { shapes, chosen, draft } = drawing;
    const text = toml();
    paint(part("#shapes"), drawing, view, gestures.cursor, adviceFor);
    list.show(adviceFor);
    metres.show();
    stage.classList.toggle("drawing", Boolean(draft));
    stage.classList.toggle("editing", Boolean(chosen));
    stage.classList.toggle("zoomed", view.zoom > 1);
    root.classList.toggle("saved", saved !== null && !isChanged());
    for (const button of root.querySelectorAll("[data-draw]")) {
      button.setAttribute("aria-pressed", button.dataset.draw === draft?.kind);
    }
    const warning = chosen && adviceFor(chosen);
    setText(part("#hint"), warning || hintFor(drawing, gestures.byFinger));
    part("#hint").classList.toggle("warning", Boolean(warning));
    if (refusal?.draft !== draft || refusal?.text !== text) refusal = null;
    setText(part("#refusal"), refusal?.message ?? "");
    setText(part("#toml"), text);
    part("#done").hidden = !(draft?.points.length > 2) || isMeasure(draft);
    part("#undo").disabled = !drawing.canUndo;
    part("#redo").disabled = !drawing.canRedo;
    part("#zoom-out").disabled = view.zoom === 1;
    part("#none").hidden = !shapes.every(isMeasure);
    const faulty = Boolean(metres.problem) || shapes.some(shape => problemWith(shape, shapes));
    part("#save").disabled = faulty || (!shapes.length && !isChanged());
  }

  async function trySave() {
    drawing.finish();
    const [text, { draft }] = [toml(), drawing];
    try {
      if (draft?.points.length) throw new Error("A shape is half drawn. Finish it, or undo its points.");
      await save(text);
      [saved, refusal] = [text, null];
    } catch ({ message }) {
      refusal = { message: `Not saved. ${message}`, draft, text };
    }
    show();
  }

  for (const button of root.querySelectorAll("[data-draw]")) {
    const kind = button.dataset.draw;
    button.onclick = () => {
      if (drawing.draft?.kind === kind) return drawing.choose(null);
      drawing.begin(kind);
      if (isMeasure({ kind })) stage.scrollIntoView({ block: "nearest" }); // on a phone, its button is far below
    };
  }
  part("#done").onclick = () => drawing.finish();
  part("#undo").onclick = () => drawing.undo();
  part("#redo").onclick = () => drawing.redo();
  part("#zoom-in").onclick = () => view.move(ZOOM_STEP);
  part("#zoom-out").onclick = () => view.move(1 / ZOOM_STEP);
  part("#save").onclick = trySave;
  // Some browsers leave the keyboard with the body after a click on a button.
  document.addEventListener("keydown", event => {
    const ours = root.isConnected && (event.target === document.body || root.contains(event.target));
    const type = shape => (isMeasure(shape) ? metres.focus() : list.rename(shape));
    if (ours && !event.target.matches("input[type=text]")) pressKey(event, drawing, type);
  });
  window.addEventListener("beforeunload", event => root.isConnected && isChanged() && event.preventDefault());
  new ResizeObserver(show).observe(part(".frame"));
  show();
}

function hintFor({ shapes, chosen, draft }, byFinger) {
  const press = byFinger ? "Tap" : "Click";
  const drag = byFinger ? "Drag the round knob to move it" : "Type to name it. Drag it";
  if (draft?.kind === "length") return `${press} both ends of something on the floor whose length you know. The longer, the better.`;
  if (draft?.kind === "corners") return `${press} four points far apart on the floor, such as the corners of a rectangle.`;
  if (chosen && isMeasure(chosen)) return "Give its metres in the panel. Zoom in, and drag each point to its exact place.";
  if (draft && isLine(draft)) return `${press} both ends of the line, on the floor: people count at their feet.`;
  if (draft) return `${press} each corner, round where the feet are. ${press} the first again to finish.`;
  if (chosen && isLine(chosen)) return `${drag}, or drag an end. The arrow points in; Flip turns it round.`;
  if (chosen) return `${drag}, or drag a corner or small dot. Double-${press.toLowerCase()} a corner to remove it.`;
  const next = shapes.length ? `${press} a shape to change it, or draw another.` : "Choose Line, Zone or Ignore.";
  return byFinger ? `${next} Pinch to zoom.` : next;
}

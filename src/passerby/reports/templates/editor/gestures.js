// Mouse and fingers on the picture.
//
// A finger changes a shape only by a handle of the chosen one. Anywhere else it scrolls the page, or pans the
// picture once that is zoomed. A second finger takes back what the first has done, and the two zoom.

import { handleAt, shapeAt } from "./handles.js";
import { between, distance, minus, plus } from "./points.js";
import { isOpen } from "./shapes.js";

// In screen pixels: how near a press must be to what it means, and how far it may slip and still be a click.
const MOUSE = { reach: 12, slip: 3 };
const FINGER = { reach: 20, slip: 10 };
const DOUBLE_CLICK = 500; // milliseconds
const WHEEL_PER_DOUBLING = 100;

const onScreen = event => [event.clientX, event.clientY];

/** Whether two clicks make a double click, which not every browser says of taps. */
export const isDouble = (first, second) =>
  Boolean(first) && second.timeStamp - first.timeStamp < DOUBLE_CLICK
    && distance(onScreen(first), onScreen(second)) < FINGER.reach;

export class Gestures {
  cursor = null; // where the mouse is, while drawing
  byFinger = matchMedia("(pointer: coarse)").matches;
  #pointers = new Map(); // where each that is down is, on the screen
  #press = null; // of the only one: {start, moved, drag, click, cancel}
  #cornerClick = null;

  constructor(stage, drawing, view) {
    Object.assign(this, { stage, drawing, view });
    stage.onpointerdown = event => this.#down(event);
    stage.onpointermove = event => this.#move(event);
    stage.onpointerup = stage.onpointercancel = event => this.#up(event);
    // touch-action is settled before a finger lands, and so cannot depend on what it lands on.
    const keepFromBrowser = event => {
      if (event.cancelable && (this.#pointers.size > 1 || this.#press?.drag)) event.preventDefault();
    };
    for (const type of ["touchstart", "touchmove"]) stage.addEventListener(type, keepFromBrowser, { passive: false });
    stage.addEventListener("wheel", event => this.#wheel(event), { passive: false });
  }

  get dragging() {
    return Boolean(this.#press?.moved);
  }

  get #pointer() {
    return this.byFinger ? FINGER : MOUSE;
  }

  get #reach() {
    return this.#pointer.reach * this.view.unit;
  }

  #place(event) {
    return this.view.within(this.view.toPicture(onScreen(event))).map(Math.round);
  }

  #down(event) {
    if (event.button) return;
    this.stage.focus({ preventScroll: true });
    this.stage.setPointerCapture(event.pointerId);
    this.byFinger = event.pointerType !== "mouse";
    if (event.isPrimary) this.#pointers.clear();
    this.#pointers.set(event.pointerId, onScreen(event));
    this.#cancel();
    if (this.#pointers.size === 1) this.#press = { start: onScreen(event), ...this.#meaningOf(event) };
  }

  #move(event) {
    const before = [...this.#pointers.values()];
    if (!this.#pointers.has(event.pointerId)) return this.#hover(event);
    this.#pointers.set(event.pointerId, onScreen(event));
    if (this.#press) {
      this.#press.moved ||= distance(this.#press.start, onScreen(event)) > this.#pointer.slip;
      if (this.#press.moved) this.#press.drag?.(event);
    } else if (before.length === 2) {
      const [was, is] = [before, [...this.#pointers.values()]].map(pair => pair.map(at => this.view.toPicture(at)));
      this.view.move(distance(...is) / distance(...was) || 1, between(...was), between(...is));
    }
  }

  #up(event) {
    if (!this.#pointers.delete(event.pointerId)) return;
    if (event.type === "pointercancel") return this.#cancel();
    const press = this.#press;
    this.#press = this.cursor = null;
    if (press?.moved) press.drop?.(event);
    else press?.click?.(event);
  }

  #cancel() {
    const press = this.#press;
    this.#press = this.cursor = null;
    press?.cancel?.();
    this.drawing.changed();
  }

  #hover(event) {
    const { drawing, view } = this;
    const at = this.#place(event);
    if (drawing.draft) {
      this.cursor = at;
      drawing.changed();
    } else {
      const over = handleAt(at, drawing.chosen, view, this.#reach) ?? shapeAt(at, drawing.shapes, this.#reach);
      this.stage.classList.toggle("over", Boolean(over));
    }
  }

  #wheel(event) {
    if (!event.ctrlKey && !event.metaKey) return; // a pinch on a trackpad comes with Ctrl
    event.preventDefault();
    this.view.move(2 ** (-event.deltaY / WHEEL_PER_DOUBLING), this.view.toPicture(onScreen(event)));
  }

  /** What a press would do as a `click`, as a `drag` that ends in a `drop`, and to `cancel` that. */
  #meaningOf(event) {
    const { drawing, view } = this;
    const at = this.#place(event);
    if (drawing.draft && isOpen(drawing.draft)) return this.#drawLine(at);
    if (drawing.draft) return { ...this.#pan(event), click: () => drawing.draft && drawing.extend(at, this.#reach) };
    const handle = handleAt(at, drawing.chosen, view, this.#reach);
    if (handle) return this.#reshape(drawing.chosen, handle, at);
    const shape = shapeAt(at, drawing.shapes, this.#reach);
    const dragging = shape && !this.byFinger ? this.#reshape(shape, { role: "knob" }, at) : this.#pan(event);
    return { ...dragging, click: () => drawing.choose(shape) };
  }

  #pan(event) {
    const { view } = this;
    const held = view.toPicture(onScreen(event));
    return view.zoom > 1 ? { drag: next => view.move(1, held, view.toPicture(onScreen(next))) } : {};
  }

  /** By two clicks, or by one drag. */
  #drawLine(from) {
    const { drawing } = this;
    const { draft } = drawing;
    const before = [...draft.points];
    const extend = event => drawing.draft === draft && drawing.extend(this.#place(event), this.#reach);
    const drag = event => {
      [draft.points, this.cursor] = [[before[0] ?? from], this.#place(event)];
      drawing.changed();
    };
    return { click: extend, drag, drop: extend, cancel: () => (draft.points = before) };
  }

  #reshape(shape, { role, index, at }, from) {
    const { drawing } = this;
    const before = shape.points;
    const points = [...before];
    if (role === "middle") points.splice(index, 0, at.map(Math.round));
    const drag = event => {
      const step = minus(this.#place(event), from);
      const moves = number => role === "knob" || number === index;
      shape.points = points.map((point, number) => (moves(number) ? plus(point, step).map(Math.round) : point));
      drawing.choose(shape);
    };
    const click = event => {
      const twice = role === "corner" && isDouble(this.#cornerClick, event);
      this.#cornerClick = role === "corner" && !twice ? event : null;
      if (twice) drawing.removeCorner(shape, index);
    };
    return { click, drag, drop: () => drawing.record(), cancel: () => (shape.points = before) };
  }
}

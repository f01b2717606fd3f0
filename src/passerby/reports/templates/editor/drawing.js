// What has been drawn, and its history. It knows nothing of the page.

import { distance, plus } from "./points.js";
import { MEASURES, NOUNS, hasExtent, isLine, isMeasure } from "./shapes.js";

export class Drawing {
  chosen = null; // the shape that has handles
  draft = null; // the shape being drawn: {kind, points, undone}
  #past;
  #future = [];

  /** `changed` is called after everything that should be seen. */
  constructor(shapes, changed) {
    this.shapes = structuredClone(shapes);
    this.changed = changed;
    this.#past = [JSON.stringify(shapes)];
  }

  /** Makes one step, for undo, of all changes to `shapes` since the last. */
  record() {
    const state = JSON.stringify(this.shapes);
    if (state !== this.#past.at(-1)) {
      this.#past.push(state);
      this.#future = [];
    }
    this.changed();
  }

  get canUndo() {
    return Boolean(this.draft) || this.#past.length > 1;
  }

  get canRedo() {
    return (this.draft?.undone ?? this.#future).length > 0;
  }

  /** A draft has a history of its own, point by point, so that the other shapes are out of reach. */
  undo() {
    if (this.draft?.points.length) this.draft.undone.push(this.draft.points.pop());
    else if (this.draft) this.draft = null;
    else if (this.canUndo) {
      this.#future.push(this.#past.pop());
      this.#restore();
    }
    this.changed();
  }

  redo() {
    if (!this.canRedo) return;
    if (this.draft) this.draft.points.push(this.draft.undone.pop());
    else {
      this.#past.push(this.#future.pop());
      this.#restore();
    }
    this.changed();
  }

  #restore() {
    const shapes = JSON.parse(this.#past.at(-1));
    this.chosen = (shapes.length === this.shapes.length && shapes[this.shapes.indexOf(this.chosen)]) || null;
    this.shapes = shapes;
  }

  /** A draft that looks whole is kept. Only `cancel` throws one away. */
  choose(shape) {
    this.finish();
    [this.chosen, this.draft] = [shape, null];
    this.changed();
  }

  cancel() {
    this.draft = null;
    this.choose(null);
  }

  begin(kind) {
    this.choose(null);
    this.draft = { kind, points: [], undone: [] };
    this.changed();
  }

  /** A point within `reach` of the draft's first or last one closes it. */
  extend(point, reach) {
    const { points } = this.draft;
    const repeats = [points[0], points.at(-1)].some(end => end && distance(end, point) < reach);
    if (!repeats) {
      points.push(point);
      this.draft.undone = [];
    }
    if (repeats || isLine(this.draft) || isMeasure(this.draft)) this.finish();
    this.changed();
  }

  /** Makes a shape of the draft, if it has points enough. A measure takes the place of the last. */
  finish() {
    if (!this.draft || !hasExtent(this.draft)) return;
    const { kind, points } = this.draft;
    const measures = isMeasure(this.draft);
    const own = measures ? { metres: structuredClone(MEASURES[kind].metres) } : { name: this.#freeName(kind) };
    if (measures) this.shapes = this.shapes.filter(shape => !isMeasure(shape));
    [this.chosen, this.draft] = [{ kind, ...own, points }, null];
    this.shapes.push(this.chosen);
    this.record();
  }

  #freeName(kind) {
    let number = 1;
    while (this.shapes.some(shape => shape.name === `${NOUNS[kind]}-${number}`)) number++;
    return `${NOUNS[kind]}-${number}`;
  }

  move(shape, step) {
    shape.points = shape.points.map(point => plus(point, step).map(Math.round));
    this.record();
  }

  flip(shape) {
    shape.points.reverse();
    this.record();
  }

  removeCorner(shape, index) {
    if (!isMeasure(shape) && shape.points.length > (isLine(shape) ? 2 : 3)) shape.points.splice(index, 1);
    this.record();
  }

  remove(shape) {
    this.shapes = this.shapes.filter(each => each !== shape);
    this.chosen = null;
    this.record();
  }
}

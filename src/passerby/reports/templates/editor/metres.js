// The panel for the one measure that a drawing may hold, and the grid on the floor.

import { gridOn, measuredFloor, toMetres } from "./floor.js";
import { setText } from "./list.js";
import { distance } from "./points.js";
import { isMeasure } from "./shapes.js";

export class Metres {
  problem = ""; // why a file with this measure would be refused
  #shown; // the measure that the grid is of, as JSON

  /** `fitted` is the scene's floor, and `spots` are where people walk. */
  constructor(root, drawing, { size, fitted, spots }) {
    Object.assign(this, { drawing, size, fitted, spots, part: selector => root.querySelector(selector) });
    this.inputs = [...root.querySelectorAll("#metres input")];
    for (const input of this.inputs) {
      input.oninput = () => this.#read();
      input.onchange = () => drawing.record();
    }
    this.part("#unmeasure").onclick = () => drawing.remove(this.#measure);
    this.part("[data-draw=length]").disabled = !fitted;
  }

  get #measure() {
    return this.drawing.shapes.find(isMeasure);
  }

  /** Hands the keyboard to the first number that is missing. */
  focus() {
    const own = this.#inputsOf(this.#measure);
    (own.find(input => !input.value) ?? own[0]).focus({ preventScroll: true });
  }

  show() {
    const { part, fitted, size } = this;
    const measure = this.#measure;
    const state = JSON.stringify(measure ?? null);
    if (state === this.#shown) return;
    this.#shown = state;
    let floor = fitted;
    try {
      if (measure) floor = measuredFloor(fitted, measure, size);
      this.problem = "";
    } catch ({ message }) {
      this.problem = message;
    }
    const { path, spacing } = floor ? gridOn(floor, [...this.spots, ...(measure?.points ?? [])], size) : { path: "" };
    for (const line of part("#grid").children) line.setAttribute("d", path);
    setText(part("#spacing"), path ? `Each square of the grid is ${spacing} m wide.` : "");
    setText(part("#misfit"), this.problem);
    part("#survey").hidden = Boolean(measure);
    part("#unmeasure").hidden = !measure;
    for (const kind of ["length", "corners"]) part(`#${kind}`).hidden = measure?.kind !== kind;
    if (measure) this.#write(measure);
  }

  #inputsOf({ kind }) {
    return this.inputs.filter(input => input.closest(`#${kind}`));
  }

  #read() {
    const measure = this.#measure;
    const values = this.#inputsOf(measure).map(input => numberIn(input.value));
    measure.metres = measure.kind === "length" ? values[0] : [0, 2, 4, 6].map(at => values.slice(at, at + 2));
    this.drawing.changed();
  }

  #write(measure) {
    const values = [measure.metres].flat(2);
    this.#inputsOf(measure).forEach((input, number) => {
      if (numberIn(input.value) !== values[number]) input.value = values[number] ?? ""; // "2." is still being typed
    });
    const ends = this.fitted ? measure.points.map(point => toMetres(this.fitted, point, this.size)) : [null];
    setText(this.part("#guess"), ends.includes(null) ? "" : `By people's heights it is ${distance(...ends).toFixed(1)} m.`);
  }
}

/** With a decimal point or comma. Null for anything else. */
function numberIn(text) {
  const plain = text.trim().replace(",", ".");
  return /^-?(\d+\.?\d*|\.\d+)$/.test(plain) ? Number(plain) : null;
}

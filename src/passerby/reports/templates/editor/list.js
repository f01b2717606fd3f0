// The list beside the picture: a row for each shape, with its name and what is wrong with it.

import { OFF_THE_PICTURE } from "./advice.js";
import { isDouble } from "./gestures.js";
import { isLine, isMeasure, problemWith } from "./shapes.js";

export const setText = (element, text) => {
  if (element.textContent !== text) element.textContent = text; // or a screen reader would say it again
};

export class List {
  #rows = new Map(); // by shape
  #deletion = null; // the click that made the last one

  /** `actions` has `bringBack(shape)`, and `leave()`, which takes the keyboard back to the picture. */
  constructor(root, drawing, actions) {
    Object.assign(this, { drawing, actions, list: root.querySelector("#list"), template: root.querySelector("#row") });
    // Whatever follows a deleted row moves up under the pointer, in time for a double click's second half.
    const ignoreSecondClick = event => {
      if (this.#deletion && event.detail && (event.detail > 1 || isDouble(this.#deletion, event))) {
        event.stopPropagation();
        event.preventDefault();
        actions.leave();
      } else this.#deletion = null;
    };
    root.addEventListener("click", ignoreSecondClick, { capture: true });
  }

  show(adviceFor) {
    const { chosen } = this.drawing;
    const shapes = this.drawing.shapes.filter(shape => !isMeasure(shape));
    if (shapes.length !== this.#rows.size || !shapes.every(shape => this.#rows.has(shape))) {
      const old = this.#rows;
      this.#rows = new Map(shapes.map(shape => [shape, old.get(shape) ?? this.#newRow(shape)]));
      // Rows that stay are left in place, since one of them may have the keyboard.
      for (const [shape, row] of old) if (!this.#rows.has(shape)) row.remove();
      for (const [shape, row] of this.#rows) if (!old.has(shape)) this.list.append(row);
    }
    for (const [shape, row] of this.#rows) {
      const problem = problemWith(shape, shapes);
      const advice = problem ? "" : adviceFor(shape);
      row.classList.toggle("chosen", shape === chosen);
      setText(row.querySelector(".problem"), problem);
      setText(row.querySelector(".advice"), advice);
      row.querySelector(".back").hidden = advice !== OFF_THE_PICTURE;
    }
  }

  rename(shape) {
    const name = this.#rows.get(shape).querySelector("input");
    name.focus({ preventScroll: true });
    name.select();
  }

  #newRow(shape) {
    const { drawing, actions } = this;
    const row = this.template.content.firstElementChild.cloneNode(true);
    const [name, flip, remove, back] = ["input", ".flip", ".delete", ".back"].map(part => row.querySelector(part));
    row.className = shape.kind;
    name.value = shape.name;
    name.onfocus = () => drawing.choose(shape);
    name.oninput = () => {
      shape.name = name.value.replace(/[\p{Cc}\p{Cs}]/gu, " ").trim();
      drawing.changed();
    };
    name.onchange = () => drawing.record();
    name.onkeydown = event => {
      if (["Enter", "Escape"].includes(event.key) && !event.isComposing) actions.leave();
    };
    flip.hidden = !isLine(shape);
    flip.onclick = () => drawing.flip(shape);
    back.onclick = () => actions.bringBack(shape);
    remove.onclick = event => {
      this.#deletion = event;
      drawing.remove(shape);
      actions.leave();
    };
    return row;
  }
}

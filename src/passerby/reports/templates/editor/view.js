// The part of the picture that is on the screen: zoom and pan.

import { between, clamp, minus, plus } from "./points.js";

const MAX_ZOOM = 10;

export class View {
  zoom = 1;
  #stage;
  #corner; // of all that can be shown
  #size;

  constructor(stage, changed) {
    const { x, y, width, height } = stage.viewBox.baseVal;
    [this.#stage, this.#corner, this.#size, this.changed] = [stage, [x, y], [width, height], changed];
    stage.style.setProperty("--aspect", width / height);
  }

  /** The picture's pixels in one of the screen's. */
  get unit() {
    return 1 / this.#stage.getScreenCTM().a;
  }

  /** The top left and bottom right corners of what is shown. */
  get corners() {
    const { x, y, width, height } = this.#stage.viewBox.baseVal;
    return [[x, y], [x + width, y + height]];
  }

  toPicture(onScreen) {
    const { x, y } = new DOMPoint(...onScreen).matrixTransform(this.#stage.getScreenCTM().inverse());
    return [x, y];
  }

  /** The nearest place that is shown, `margin` screen pixels clear of the rim. */
  within(point, margin = 0) {
    const [[low, high], room] = [this.corners, margin * this.unit];
    return point.map((part, axis) => clamp(part, low[axis] + room, high[axis] - room));
  }

  /** Zooms by `factor` about the picture's point `from`, and brings that to where `to` is now. */
  move(factor, from = between(...this.corners), to = from) {
    const zoom = clamp(this.zoom * factor, 1, MAX_ZOOM);
    const size = this.#size.map(side => side / zoom);
    const corner = plus(from, minus(this.corners[0], to), this.zoom / zoom).map((part, axis) =>
      clamp(part, this.#corner[axis], this.#corner[axis] + this.#size[axis] - size[axis]));
    this.zoom = zoom;
    this.#stage.setAttribute("viewBox", [...corner, ...size].join(" "));
    this.changed();
  }
}

// Shows rows of boxes along one axis, for a flame graph, a timeline or some bars. This file holds
// the zoom and the keys. `gestures.js` has the pointer, and `boxes.js` draws.

const BOX_HEIGHT = 26;
const BOX_ROWS_IN_WINDOW = 16;
const BOX_ROWS_ON_PAPER = 48;
const STRIP_KEYS = "Arrow keys move, Enter opens or zooms in, + and - zoom, Escape resets.";

/** Returns the position of the first box of a row that ends after `position`. */
function firstAfter({ ends }, position) {
  let [low, high] = [0, ends.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (ends[middle] > position) high = middle;
    else low = middle + 1;
  }
  return low;
}

function zoomText(range) {
  return range.map((edge) => Number(edge.toFixed(2))).join("_");
}

/** Returns a row that holds only words, which lead to `thing`. */
function headingRow(name, figure, thing) {
  const about = () => ({ name, figure, thing, isHeading: true });
  return { starts: [-Infinity], ends: [Infinity], about };
}

class Strip {
  /**
   * Each of `source.rows` has the `starts` and `ends` of its boxes in order. Its `about` describes
   * the box at a position: `name`, `figure`, `section`, `isFaded`, the `thing` that it leads to,
   * and a function for the `facts` of its tooltip. The rest of the source is:
   *
   * - `label`, the `range` of the axis, and all `names`, which labels are kept apart from;
   * - `zoomKey`, the key in the state of its zoom. Without one, a click on a box follows its thing;
   * - `zero`, where the numbers of a time axis start, if it has one;
   * - `selecting`, which gives the changes of the state that picking a box makes;
   * - `footer`, which gives what to say under it, for the picked box and the range in view.
   */
  constructor(source) {
    const { label, zoomKey, zero, rows } = source;
    this.source = source;
    this.rows = zero == null ? rows : [{ starts: [], ends: [] }, ...rows];
    this.names = new Abbreviator(source.names.map(boxName));
    this.canvas = html("canvas", pointerListeners(this));
    const attributes = {
      class: "strip",
      tabindex: 0,
      role: "application",
      "aria-label": `${label}. ${STRIP_KEYS}`,
      onkeydown: onKeys(this.keys()),
      onscroll: () => this.draw(),
      onblur: tooltip.hide,
    };
    const allRows = html(
      "div",
      { style: `height: ${this.rows.length * BOX_HEIGHT}px` },
      this.canvas,
    );
    this.window = html("div", attributes, allRows);
    this.where = html("span", { class: "where" });
    this.resetButton = button("Reset zoom", () => this.reset());
    const hint = html(
      "span",
      { class: "hint" },
      "Click to zoom, drag to pan, Ctrl and the wheel to scale",
    );
    const footer = zoomKey && html("div", { class: "footer" }, this.where, hint, this.resetButton);
    this.node = html("div", {}, this.window, footer);
    watch(this.node, [zoomKey], (zoom) => {
      const range = zoom.split("_").map(Number);
      const isValid = range.length === 2 && range.every(Number.isFinite);
      [this.from, this.to] = isValid ? this.fitted(range) : source.range;
      this.draw();
    });
    onRepaint(this.window, () => {
      this.draw();
      this.mark(this.picked);
    });
  }

  get scale() {
    return this.window.clientWidth / (this.to - this.from);
  }

  /** Moves and cuts a range until it lies within the whole. */
  fitted([from, to]) {
    const [least, most] = this.source.range;
    const length = Math.min(Math.max(to - from, 1, most * 1e-14), most - least);
    const start = clamp(from, least, most - length);
    return [start, start + length];
  }

  /** Returns the change of the state that shows a range. */
  showing(range) {
    const [zoom, whole] = [this.fitted(range), this.source.range].map(zoomText);
    return this.source.zoomKey ? { [this.source.zoomKey]: zoom !== whole && zoom } : {};
  }

  /** Returns the change that pans to a box, if it is out of view. */
  panningTo(box) {
    const isOutside = box && (box.end < this.from || box.start >= this.to || box.end === this.from);
    return isOutside ? this.showing([box.start, box.start + this.to - this.from]) : {};
  }

  change(changes, isMinor) {
    if (Object.keys(changes).length > 0) update(changes, isMinor);
  }

  reset() {
    tooltip.hide();
    this.change(this.showing(this.source.range));
  }

  zoomBy(factor, around) {
    const range = [this.from, this.to].map((edge) => around + (edge - around) / factor);
    this.change(this.showing(range), true);
  }

  box(row, index) {
    const { starts, ends, about } = this.rows[row] ?? {};
    if (starts?.[index] == null) return null;
    return { row, index, start: starts[index], end: ends[index], ...about(index) };
  }

  boxAt({ offsetX, offsetY }) {
    const row = Math.floor((offsetY + this.window.scrollTop) / BOX_HEIGHT);
    const isOnAxis = this.source.zero != null && offsetY < BOX_HEIGHT;
    const position = this.from + offsetX / this.scale;
    const box = this.rows[row] && this.box(row, firstAfter(this.rows[row], position));
    return box && !isOnAxis && box.start <= position + 1 / this.scale ? box : null;
  }

  /** Outlines a box or none, and scrolls to its row. */
  mark(box) {
    this.picked = box;
    if (box) {
      const [top, { scrollTop, clientHeight }] = [box.row * BOX_HEIGHT, this.window];
      this.window.scrollTop = clamp(scrollTop, top + BOX_HEIGHT - clientHeight, top - BOX_HEIGHT);
    }
    this.draw();
  }

  pick(box) {
    if (!box) return;
    this.change({ ...this.source.selecting?.(box), ...this.panningTo(box) }, true);
    this.mark(box);
  }

  /** Does what a click on a box does. */
  open(box) {
    if (!box) return;
    if (box.isHeading || !this.source.zoomKey) return goTo(box.thing);
    this.change({ ...this.showing([box.start, box.end]), ...this.source.selecting?.(box) });
    this.mark(box);
  }

  /** Returns the box that an arrow leads to: the next in the row, or one in the nearest row that has any there. */
  neighbour(across, down) {
    const { row, index, start, end } = this.picked ?? { row: -1, start: this.from, end: this.to };
    if (this.picked && across) return this.box(row, index + across);
    const step = this.picked ? down : 1;
    for (let next = row + step; this.rows[next]; next += step) {
      const box = this.box(next, firstAfter(this.rows[next], Math.max(start, this.from)));
      // In a flame graph, which is the strip that selects rows, the box must lie under this one.
      if (box && box.start < (this.source.selecting ? end : this.to)) return box;
    }
    return null;
  }

  keys() {
    const middle = () => {
      const { start, end } = this.picked ?? { start: this.from, end: this.to };
      return (clamp(start, this.from, this.to) + clamp(end, this.from, this.to)) / 2;
    };
    const describing = (action) => () => {
      action();
      if (!this.picked || document.activeElement !== this.window) return;
      const { left, top } = this.canvas.getBoundingClientRect();
      const y = top + (this.picked.row + 0.5) * BOX_HEIGHT - this.window.scrollTop;
      this.describe(left + (middle() - this.from) * this.scale, y, this.picked);
    };
    const move = (across, down) => describing(() => this.pick(this.neighbour(across, down)));
    const zoom = (factor) => describing(() => this.zoomBy(factor, middle()));
    return {
      ArrowLeft: move(-1, 0),
      ArrowRight: move(1, 0),
      ArrowUp: move(0, -1),
      ArrowDown: move(0, 1),
      Enter: describing(() => this.open(this.picked)),
      "+": zoom(2),
      "=": zoom(2),
      "-": zoom(0.5),
      Escape: () => this.reset(),
    };
  }

  describe(x, y, box) {
    if (!box) return tooltip.hide();
    tooltip.show(x, y, { ...box, facts: box.facts?.() ?? [["", box.figure]] });
  }

  draw() {
    const { source, from, to, picked } = this;
    const most = isPrinting ? BOX_ROWS_ON_PAPER : BOX_ROWS_IN_WINDOW;
    const height = Math.min(this.rows.length, most) * BOX_HEIGHT;
    this.window.style.height = this.canvas.style.height = `${height}px`;
    if (this.window.clientWidth > 0) drawStrip(this, height);
    const isZoomed = zoomText([from, to]) !== zoomText(source.range);
    this.resetButton.disabled = !isZoomed;
    const lost = isPrinting ? this.rows.length - most : 0;
    refill(
      this.where,
      source.footer?.(picked, isZoomed ? [from, to] : undefined),
      lost > 0 && html("b", {}, `${lost} more rows are not printed.`),
    );
  }
}

// Rows of boxes on a canvas that zooms and pans along one axis: a flame graph or a timeline.
// Drawing takes time by the pixels in view, however many boxes there are.

const BOX_HEIGHT = 26;
const BOX_ROWS_IN_WINDOW = 16;
const STRIP_KEYS = "Arrow keys move, Enter zooms in, + and - zoom, Escape resets.";

/** The first box of a row that ends after `position`. */
function firstAfter({ ends }, position) {
  let [low, high] = [0, ends.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (ends[middle] > position) high = middle;
    else low = middle + 1;
  }
  return low;
}

/** For each box of a row, its length and that of all before it. */
function runningLengths({ starts, ends }) {
  let sum = 0;
  return ends.map((end, at) => (sum += end - starts[at]));
}

class Strip {
  /**
   * Each of `source.rows` has `starts`, `ends` and `ids` in order, and may have only a `heading`.
   * Given a box's id and length, `source.look` says how to paint it and `source.describe` gives its
   * tooltip. `source.onPick` hears of each box that the user picks, and `source.onView` of each zoom.
   */
  constructor(label, source) {
    this.source = source;
    this.rows = source.rows.map((row) => ({ ...row, sums: runningLengths(row) }));
    this.extent = Math.max(1, greatest(this.rows.map((row) => row.ends.at(-1))));
    [this.from, this.to] = [0, this.extent];
    this.height = Math.min(this.rows.length, BOX_ROWS_IN_WINDOW) * BOX_HEIGHT;
    this.canvas = html("canvas", {
      style: `height: ${this.height}px`,
      onpointerdown: (event) => (this.drag = { x: event.clientX, from: this.from }),
      onpointermove: (event) => this.pointerMoved(event),
      onpointerleave: () => tooltip.hide(),
      onclick: (event) => this.drag?.hasMoved || this.zoomTo(this.pick(this.boxAt(event))),
      onwheel: (event) => this.wheel(event),
    });
    this.node = html(
      "div",
      {
        class: "strip",
        style: `height: ${this.height}px`,
        tabindex: 0,
        role: "application",
        "aria-label": `${label}. ${STRIP_KEYS}`,
        onkeydown: onKeys(this.keys()),
        onscroll: () => this.draw(),
        onblur: () => tooltip.hide(),
        onrepaint: () => this.draw(),
      },
      html("div", { style: `height: ${this.rows.length * BOX_HEIGHT}px` }, this.canvas),
    );
    onWidth(this.node, () => this.show(this.from, this.to));
  }

  get scale() {
    return this.node.clientWidth / (this.to - this.from);
  }

  /** Shows a range, moved and cut to lie within the whole. */
  show(from, to) {
    const length = clamp(to - from, Math.max(1, this.extent * 1e-14), this.extent);
    this.from = clamp(from, 0, this.extent - length);
    this.to = this.from + length;
    this.draw();
    this.source.onView(this.from, this.to, length < this.extent);
  }

  reset() {
    this.picked = null;
    tooltip.hide();
    this.show(0, this.extent);
  }

  zoomTo(box) {
    if (box) this.show(box.start, box.end);
  }

  zoomBy(factor, around) {
    this.show(around - (around - this.from) / factor, around + (this.to - around) / factor);
  }

  box(row, index) {
    const { starts, ends, ids } = this.rows[row] ?? {};
    return ids?.[index] == null
      ? null
      : { row, index, id: ids[index], start: starts[index], end: ends[index] };
  }

  boxAt({ offsetX, offsetY }) {
    const row = Math.floor((offsetY + this.node.scrollTop) / BOX_HEIGHT);
    const [position, pixel] = [this.from + offsetX / this.scale, 1 / this.scale];
    const box = this.rows[row] && this.box(row, firstAfter(this.rows[row], position));
    return box && box.start <= position + pixel ? box : null;
  }

  /** Marks a box, and moves the view until it shows. */
  mark(box) {
    this.picked = box;
    const top = box.row * BOX_HEIGHT;
    this.node.scrollTop = clamp(this.node.scrollTop, top + BOX_HEIGHT - this.height, top);
    const isOutside = box.end <= this.from || box.start >= this.to;
    const from = isOutside ? box.start : this.from;
    this.show(from, from + (this.to - this.from));
  }

  pick(box) {
    if (!box) return null;
    this.mark(box);
    this.source.onPick?.(box.id);
    return box;
  }

  /** The box that an arrow key leads to: the next in the row, or one in the nearest row that has any there. */
  neighbour(across, down) {
    const { row, index, start, end } = this.picked ?? { row: -1, start: this.from, end: this.to };
    if (this.picked && across) return this.box(row, index + across);
    const step = this.picked ? down : 1;
    for (let next = row + step; this.rows[next]; next += step) {
      const box = this.box(next, firstAfter(this.rows[next], Math.max(start, this.from)));
      if (box && (box.start < end || this.source.hasLanes)) return box;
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
      if (!this.picked) return;
      const { left, top } = this.canvas.getBoundingClientRect();
      const y = top + (this.picked.row + 0.5) * BOX_HEIGHT - this.node.scrollTop;
      this.describe(left + (middle() - this.from) * this.scale, y, this.picked);
    };
    const move = (across, down) => describing(() => this.pick(this.neighbour(across, down)));
    const zoom = (factor) => describing(() => this.zoomBy(factor, middle()));
    return {
      ArrowLeft: move(-1, 0),
      ArrowRight: move(1, 0),
      ArrowUp: move(0, -1),
      ArrowDown: move(0, 1),
      Enter: describing(() => this.zoomTo(this.picked)),
      "+": zoom(2),
      "=": zoom(2),
      "-": zoom(0.5),
      Escape: () => this.reset(),
    };
  }

  describe(x, y, box) {
    if (box) tooltip.show(x, y, this.source.describe(box.id, box.end - box.start, box.start));
    else tooltip.hide();
  }

  pointerMoved(event) {
    const moved = event.buttons === 1 && this.drag ? event.clientX - this.drag.x : 0;
    if (Math.abs(moved) > 4 || (moved && this.drag.hasMoved)) {
      this.drag.hasMoved = true;
      const from = this.drag.from - moved / this.scale;
      tooltip.hide();
      this.show(from, from + (this.to - this.from));
    } else {
      this.describe(event.clientX, event.clientY, this.boxAt(event));
    }
  }

  /** A plain wheel scrolls the page. A pinch arrives as a wheel with Ctrl. */
  wheel(event) {
    if (!event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    this.zoomBy(
      Math.exp(-clamp(event.deltaY, -60, 60) / 100),
      this.from + event.offsetX / this.scale,
    );
  }

  draw() {
    const { canvas, node } = this;
    canvas.width = node.clientWidth * devicePixelRatio;
    canvas.height = this.height * devicePixelRatio;
    const [context, style, paints] = [canvas.getContext("2d"), getComputedStyle(node), {}];
    const paint = (name) => (paints[name] ??= style.getPropertyValue(name));
    context.scale(devicePixelRatio, devicePixelRatio);
    context.textBaseline = "middle";
    context.font = `500 12px ${style.fontFamily}`;
    const first = Math.floor(node.scrollTop / BOX_HEIGHT);
    this.rows.slice(first, first + BOX_ROWS_IN_WINDOW + 1).forEach((row, at) => {
      const y = (first + at) * BOX_HEIGHT - node.scrollTop;
      context.fillStyle = paint("--muted");
      if (row.heading != null) context.fillText(row.heading, 0, y + BOX_HEIGHT * 0.6);
      this.drawRow(context, paint, row, y);
    });
    if (this.picked) {
      const [x, width] = this.place(this.picked.start, this.picked.end, this.scale);
      context.strokeStyle = paint("--text");
      context.lineWidth = 2;
      context.beginPath();
      const y = this.picked.row * BOX_HEIGHT - node.scrollTop;
      context.roundRect(x + 1, y + 1, Math.max(1, width - 3), BOX_HEIGHT - 4, 3);
      if (width > 0) context.stroke();
    }
  }

  /** The left edge and the width in pixels of the part of a range that is in view. */
  place(start, end, scale) {
    const [from, to] = [Math.max(start, this.from), Math.min(end, this.to)];
    return [(from - this.from) * scale, (to - from) * scale];
  }

  drawRow(context, paint, row, y) {
    const { starts, ends, ids } = row;
    const scale = this.scale;
    for (let at = firstAfter(row, this.from); at < ids.length && starts[at] < this.to; at++) {
      const [x, width] = this.place(starts[at], ends[at], scale);
      const { section, isFaded, text } = this.source.look(ids[at], ends[at] - starts[at]);
      context.fillStyle = paint(isFaded ? "--faded" : colorName(section));
      if (width < 3) {
        // One box stands for all those that end within the same pixel, as pale as they are sparse.
        const [left, right] = [Math.floor(x), Math.max(Math.floor(x) + 1, Math.ceil(x + width))];
        const last = Math.max(at, firstAfter(row, this.from + right / scale) - 1);
        const covered = ((row.sums[last] - (row.sums[at - 1] ?? 0)) * scale) / (right - left);
        context.globalAlpha = clamp(covered, 0.35, 1);
        context.fillRect(left, y, right - left, BOX_HEIGHT - 2);
        context.globalAlpha = 1;
        at = last;
        continue;
      }
      context.beginPath();
      context.roundRect(x, y, width - 1, BOX_HEIGHT - 2, 3);
      context.fill();
      context.fillStyle = paint(isFaded ? "--muted" : "--on-color");
      if (width > 32) drawLabel(context, text(), x + 6, y + BOX_HEIGHT / 2 - 0.5, width - 12);
    }
  }
}

/** Writes as much of a name as fits, and its figure if there is room left. */
function drawLabel(context, [name, figure], x, y, room) {
  const widthOf = (text) => context.measureText(text).width;
  let shown = name.slice(0, room / 3);
  for (let length = shown.length; length > 0 && widthOf(shown) > room;) {
    length = Math.min(length - 1, Math.floor((length * room) / widthOf(shown)));
    shown = `${name.slice(0, length)}…`;
  }
  context.fillText(shown, x, y);
  const used = widthOf(shown) + 8;
  if (shown !== name || used + widthOf(figure) > room) return;
  context.globalAlpha = 0.72;
  context.fillText(figure, x + used, y);
  context.globalAlpha = 1;
}

/** A line for under a strip: what is in view, how to move, and a way back. */
function stripFooter(reset) {
  const where = html("span", { class: "where" });
  const button = html("button", { type: "button", onclick: reset }, "Reset zoom");
  const hint = html(
    "span",
    { class: "hint", title: STRIP_KEYS },
    "Click to zoom, drag to pan, Ctrl and the wheel to scale",
  );
  return {
    node: html("div", { class: "footer" }, where, hint, button),
    update(text, isZoomed) {
      where.textContent = text;
      button.disabled = !isZoomed;
    },
  };
}

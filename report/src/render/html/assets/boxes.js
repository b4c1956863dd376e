// Draws a strip on its canvas. That takes time by the pixels in view, however many boxes there are.

/** Returns, for each box of a row, its length and that of all before it. */
function runningLengths({ starts, ends }) {
  let sum = 0;
  return ends.map((end, at) => (sum += end - starts[at]));
}

/** A box's colour tells its section, so a long key, such as a kernel's name, gets all of the room. */
function boxName(name) {
  return name.replace(/^\S+ \[(?=.{24})/, "[");
}

function drawStrip(strip, height) {
  const { canvas, from, to, scale, picked, source } = strip;
  const { clientWidth, scrollTop } = strip.window;
  const density = isPrinting ? 2 : devicePixelRatio;
  [canvas.width, canvas.height] = [clientWidth * density, height * density];
  const [context, style, paints] = [canvas.getContext("2d"), getComputedStyle(canvas), {}];
  const use = (name) => (context.fillStyle = paints[name] ??= style.getPropertyValue(name));
  context.scale(density, density);
  context.textBaseline = "middle";
  context.font = `500 12px ${style.fontFamily}`;

  /** Returns the left edge and the width in pixels of the part of a range that is in view. */
  const place = (start, end) => {
    const left = Math.max(start, from);
    return [(left - from) * scale, (Math.min(end, to) - left) * scale];
  };

  /** Writes as much of a name as fits, or a step's number alone, and its figure if there is room left. */
  const label = ({ name, figure, isHeading, number }, x, y, room) => {
    const figureWidth = context.measureText(figure).width + 8;
    const fitted = strip.names.fit(boxName(name), isHeading ? room - figureWidth : room);
    const shown = fitted !== name && number ? `${number}` : fitted;
    const used = context.measureText(shown).width;
    context.fillText(shown, x, y, room);
    context.globalAlpha = 0.72;
    if (used + figureWidth <= room) context.fillText(figure, x + used + 8, y);
    context.globalAlpha = 1;
  };

  const drawRow = (row, y) => {
    const { starts, ends } = row;
    for (let at = firstAfter(row, from); starts[at] < to; at++) {
      const [[x, width], about] = [place(starts[at], ends[at]), row.about(at)];
      use(about.isFaded ? "--faded" : colorName(about.section));
      if (about.isHeading) {
        use(about.thing ? "--accent" : "--muted");
        label(about, 0, y + BOX_HEIGHT * 0.56, width);
      } else if (width < 3) {
        // One box stands for all those that end within the same pixel, as pale as they are sparse.
        const [left, right] = [Math.floor(x), Math.max(Math.floor(x) + 1, Math.ceil(x + width))];
        const last = Math.max(at, firstAfter(row, from + right / scale) - 1);
        const sums = (row.sums ??= runningLengths(row));
        const covered = ((sums[last] - (sums[at - 1] ?? 0)) * scale) / (right - left);
        context.globalAlpha = clamp(covered, 0.35, 1);
        context.fillRect(left, y, right - left, BOX_HEIGHT - 2);
        context.globalAlpha = 1;
        at = last;
      } else {
        context.beginPath();
        context.roundRect(x, y, width - 1, BOX_HEIGHT - 2, 3);
        context.fill();
        use(about.isFaded ? "--muted" : "--on-color");
        if (width > 28) label(about, x + 5, y + BOX_HEIGHT / 2 - 0.5, width - 8);
      }
    }
  };

  /** The axis covers the top row, so that it stays while the others scroll. */
  const drawAxis = (zero) => {
    context.clearRect(0, 0, clientWidth, BOX_HEIGHT);
    const ticks = linearTicks(from - zero, to - zero, Math.max(2, clientWidth / 130));
    for (const tick of ticks) {
      const x = Math.round((tick + zero - from) * scale);
      use("--neutral");
      context.fillRect(x, 4, 1, BOX_HEIGHT - 6);
      use("--muted");
      const text = timeTick(tick, ticks.step, to - zero);
      if (x + textWidth(text) < clientWidth) context.fillText(text, x + 5, BOX_HEIGHT / 2);
    }
  };

  const first = Math.floor(scrollTop / BOX_HEIGHT);
  const inWindow = strip.rows.slice(first, first + height / BOX_HEIGHT + 1);
  inWindow.forEach((row, at) => drawRow(row, (first + at) * BOX_HEIGHT - scrollTop));
  if (picked) {
    const [[x, width], y] = [place(picked.start, picked.end), picked.row * BOX_HEIGHT - scrollTop];
    context.strokeStyle = use("--text");
    context.lineWidth = 2;
    context.beginPath();
    context.roundRect(x + 1, y + 1, Math.max(1, width - 3), BOX_HEIGHT - 4, 3);
    if (width > 0) context.stroke();
  }
  if (source.zero != null) drawAxis(source.zero);
}

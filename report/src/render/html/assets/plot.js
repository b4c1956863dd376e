// Gives SVG charts their scales, their axes, and marks that answer to the mouse, a finger and keys.

const PLOT_MARGIN = { top: 24, right: 18, bottom: 42, left: 62 };

/** Returns about `count` round values from `least` to `most`, and as `step`, their distance. */
function linearTicks(least, most, count) {
  const rough = (most - least) / count || 1;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = Math.max(1, power * [1, 2, 5, 10].find((factor) => power * factor >= rough));
  const first = Math.ceil(least / step);
  const length = Math.floor(most / step) - first + 1;
  return Object.assign(
    Array.from({ length }, (_, at) => (first + at) * step),
    { step },
  );
}

function logTicks(least, most, count) {
  if (most < least * 10) return linearTicks(least, most, count);
  const [first, last] = [least, most].map((value) => Math.floor(Math.log10(value)));
  const decades = Math.log10(most / least);
  const [factors, stride] = [
    decades * 3 <= count + 1 ? [1, 2, 5] : [1],
    Math.ceil(decades / (count + 1)),
  ];
  const ticks = [];
  for (let power = first; power <= last; power += stride)
    ticks.push(...factors.map((factor) => factor * 10 ** power));
  return ticks.filter((tick) => tick >= least && tick <= most);
}

/** Returns a function from values to pixels. Values outside the range go to its edge. */
function scaleOf({ least, most, isLog }, from, to) {
  const warp = isLog ? Math.log : (value) => value;
  const length = warp(most) - warp(least) || 1;
  return (value) => from + ((warp(clamp(value, least, most)) - warp(least)) / length) * (to - from);
}

function axes(axis, x, y, { left, right, top, bottom }) {
  const ticks = ({ least, most, isLog }, count) =>
    (isLog ? logTicks : linearTicks)(least, most, Math.max(2, count));
  // Ticks are round, so trailing zeros say nothing.
  const words = ({ format }, tick) =>
    format(tick)
      .replace(/(\.\d*?)0+(?!\d)/, "$1")
      .replace(/\.(?!\d)/, "");
  return [
    ticks(axis.y, (bottom - top) / 42).map((tick) => [
      svg("line", { class: "rule", x1: left, x2: right, y1: y(tick), y2: y(tick) }),
      svg("text", { x: left - 8, y: y(tick) + 4, "text-anchor": "end" }, words(axis.y, tick)),
    ]),
    ticks(axis.x, (right - left) / 90).map((tick) => [
      svg("line", { class: "axis", x1: x(tick), x2: x(tick), y1: bottom, y2: bottom + 4 }),
      svg("text", { x: x(tick), y: bottom + 18, "text-anchor": "middle" }, words(axis.x, tick)),
    ]),
    svg("line", { class: "axis", x1: left, x2: right, y1: bottom, y2: bottom }),
    svg("text", { x: (left + right) / 2, y: bottom + 36, "text-anchor": "middle" }, axis.x.title),
    svg("text", { x: left - 8, y: top - 13, "text-anchor": "end" }, axis.y.title),
  ];
}

/**
 * Returns a chart that is drawn anew at each width. `draw` takes the two scales and the frame, and
 * returns `shapes`, and `marks` from left to right. A mark has a place, its tooltip, and perhaps a
 * `thing` that it leads to. One with a `reach` wins within that many pixels to its sides.
 */
function plot({ label, height, x: xAxis, y: yAxis, isScatter, draw }) {
  let [marks, current, isTouch] = [[], -1, false];
  const cursor = svg("circle", { class: "cursor", r: 6, visibility: "hidden" });
  const point = (at) => {
    current = clamp(at, 0, marks.length - 1);
    const [mark, { left, top }] = [marks[current], node.getBoundingClientRect()];
    if (!mark) return;
    fill(cursor, { cx: mark.x, cy: mark.y, visibility: "visible" }, []);
    node.style.cursor = addressOfThing(mark.thing) ? "pointer" : "";
    tooltip.show(left + mark.x, top + mark.y, mark);
  };
  const leave = () => {
    cursor.setAttribute("visibility", "hidden");
    tooltip.hide();
  };
  const nearest = ({ clientX, clientY }) => {
    const { left, top } = node.getBoundingClientRect();
    const distances = marks.map(({ x, y, reach }) => {
      const [across, down] = [left + x - clientX, top + y - clientY];
      const isInReach = Math.abs(across) < reach && Math.abs(down) < 12;
      return isInReach ? -1 : Math.hypot(across, isScatter ? down : 0);
    });
    return distances.indexOf(Math.min(...distances));
  };
  const open = () => goTo(marks[current]?.thing);
  const node = html("div", {
    class: "plot",
    style: `height: ${height}px`,
    tabindex: 0,
    role: "application",
    "aria-label": `${label}. The left and right arrow keys read out its figures.`,
    onpointerdown: (event) => (isTouch = event.pointerType !== "mouse"),
    onpointermove: (event) => event.pointerType === "mouse" && point(nearest(event)),
    // As on a strip, a first tap shows the figures and a second one follows the mark.
    onclick(event) {
      const isFirstTap = isTouch && nearest(event) !== current;
      point(nearest(event));
      if (!isFirstTap) open();
    },
    onpointerleave: leave,
    onblur: leave,
    onkeydown: onKeys({
      ArrowLeft: () => point(current - 1),
      ArrowRight: () => point(current + 1),
      Home: () => point(0),
      End: () => point(Infinity),
      Enter: open,
      Escape: leave,
    }),
  });
  onRepaint(node, () => {
    const { top, left } = PLOT_MARGIN;
    const frame = {
      top,
      left,
      right: node.clientWidth - PLOT_MARGIN.right,
      bottom: height - PLOT_MARGIN.bottom,
    };
    const [x, y] = [scaleOf(xAxis, left, frame.right), scaleOf(yAxis, frame.bottom, top)];
    const drawn = draw(x, y, frame);
    marks = drawn.marks;
    const size = { width: node.clientWidth, height, "aria-hidden": true };
    node.replaceChildren(
      svg("svg", size, axes({ x: xAxis, y: yAxis }, x, y, frame), drawn.shapes, cursor),
    );
  });
  return node;
}

/** Returns a label beside a point, on the side that has more room. */
function pointLabel(text, x, y, { left, right }) {
  const isOnLeft = x > left + (right - left) * 0.65;
  const place = {
    x: x + (isOnLeft ? -11 : 11),
    y: y + 4,
    "text-anchor": isOnLeft ? "end" : "start",
  };
  return svg(
    "text",
    { class: "strong", ...place },
    text.length > 40 ? `${text.slice(0, 39)}…` : text,
  );
}

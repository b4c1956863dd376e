// Scales, axes and a frame for SVG charts whose marks answer to the pointer and the arrow keys.

const PLOT_MARGIN = { top: 24, right: 18, bottom: 42, left: 62 };

/** Round values from `least` to `most`, about `count` of them. */
function linearTicks(least, most, count) {
  const rough = (most - least) / count || 1;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = Math.max(1, power * [1, 2, 5, 10].find((factor) => power * factor >= rough));
  const first = Math.ceil(least / step);
  return Array.from(
    { length: Math.floor(most / step) - first + 1 },
    (_, at) => (first + at) * step,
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

/** A function from values to pixels. Values outside the range go to its edge. */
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
 * A chart that is drawn anew at each width. `draw` takes the two scales and the frame, and returns
 * `shapes`, and `marks` from left to right: each a place and its tooltip.
 */
function plot({ label, height, x: xAxis, y: yAxis, isScatter, draw }) {
  let [marks, current] = [[], -1];
  const cursor = svg("circle", { class: "cursor", r: 6, visibility: "hidden" });
  const point = (at) => {
    current = clamp(at, 0, marks.length - 1);
    const [mark, { left, top }] = [marks[current], node.getBoundingClientRect()];
    fill(cursor, { cx: mark.x, cy: mark.y, visibility: "visible" }, []);
    tooltip.show(left + mark.x, top + mark.y, mark);
  };
  const leave = () => {
    cursor.setAttribute("visibility", "hidden");
    tooltip.hide();
  };
  const onpointermove = ({ clientX, clientY }) => {
    const { left, top } = node.getBoundingClientRect();
    const distances = marks.map((mark) =>
      Math.hypot(left + mark.x - clientX, isScatter ? top + mark.y - clientY : 0),
    );
    if (marks.length > 0) point(distances.indexOf(Math.min(...distances)));
  };
  const node = html("div", {
    class: "plot",
    style: `height: ${height}px`,
    tabindex: 0,
    role: "application",
    "aria-label": `${label}. The left and right arrow keys read out its figures.`,
    onpointermove,
    onpointerleave: leave,
    onblur: leave,
    onkeydown: onKeys({
      ArrowLeft: () => point(current - 1),
      ArrowRight: () => point(current + 1),
      Home: () => point(0),
      End: () => point(Infinity),
      Escape: leave,
    }),
  });
  onWidth(node, () => {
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

/** A label beside a point, on the side that has more room. */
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

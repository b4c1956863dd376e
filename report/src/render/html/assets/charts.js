// Draws the histogram, the step history and the roofline.

/** `noun` is what is counted. */
function histogram({ min, max, counts, percentiles }, paint, noun, height) {
  const least = Math.max(min, 1);
  const edge = (bar) => least * (max / least) ** (bar / counts.length);
  const padding = Math.max((max / least) ** 0.02, counts.length < 8 ? 1.2 : 1);
  const draw = (x, y, { top, bottom }) => {
    const bars = counts.map((count, bar) => {
      const [from, to] = [x(edge(bar)), x(edge(bar + 1))];
      const width = Math.max(to - from - 1, counts.length === 1 ? 8 : 1);
      return { count, bar, width, x: (from + to) / 2, y: Math.min(y(count), bottom - 2) };
    });
    const marks = bars
      .filter(({ count }) => count > 0)
      .map((mark) => ({
        ...mark,
        name: `${units.time(edge(mark.bar))} to ${units.time(edge(mark.bar + 1))}`,
        facts: [[noun, units.count(mark.count)]],
      }));
    let labelledTo = -Infinity;
    const lines = percentiles.map(([name, ns]) => {
      const hasRoom = x(ns) > labelledTo;
      if (hasRoom) labelledTo = x(ns) + 26;
      return [
        svg("line", { class: "guide", x1: x(ns), x2: x(ns), y1: top - 6, y2: bottom }),
        hasRoom &&
          svg("text", { class: "strong", x: x(ns), y: top - 11, "text-anchor": "middle" }, name),
      ];
    });
    const rectangle = ({ x, y, width }) =>
      svg("rect", { x: x - width / 2, y, width, height: bottom - y, rx: 1.5, fill: paint });
    return { marks, shapes: [marks.map(rectangle), lines] };
  };
  return plot({
    label: `Histogram of ${noun} by duration`,
    height,
    x: {
      least: least / padding,
      most: max * padding,
      isLog: true,
      format: units.time,
      title: "duration, log scale",
    },
    y: { least: 0, most: greatest(counts), format: units.amount, title: noun },
    draw,
  });
}

function distributionNote({ min, max, percentiles }) {
  return [["min", min], ...percentiles, ["max", max]]
    .map(([name, ns]) => `${name} ${units.time(ns)}`)
    .join(" · ");
}

function historyBlock({ spans, median, slowest }) {
  const runs = spans.map(([first, count, min, mean, max]) => ({
    first,
    last: first + count - 1,
    min,
    mean,
    max,
  }));
  const longest = greatest(runs.map((run) => run.max));
  const shortest = Math.min(...runs.map((run) => run.min));
  // On a linear axis one stall would flatten all the other steps.
  const isLog = longest > 8 * median && shortest > 0;
  const draw = (x, y, frame) => {
    const xOf = (run) => x((run.first + run.last) / 2);
    const through = (figure) => runs.map((run) => `${xOf(run)},${y(run[figure])}`);
    const marks = runs.map((run, at) => {
      const [isOne, isSlowest] = [run.first === run.last, at === slowest?.[0]];
      // In a merged profile, one number stands for a step of each process.
      const figures = isOne && run.min === run.max ? ["mean"] : ["min", "mean", "max"];
      const fact = (figure) => [figures.length > 1 ? figure : "duration", units.time(run[figure])];
      return {
        x: xOf(run),
        y: y(isSlowest ? run.max : run.mean),
        reach: isSlowest ? 12 : 0,
        thing: isSlowest ? { part: "slowest", name: slowest[1] } : { steps: [run.first, run.last] },
        name: isOne
          ? `step ${units.exact(run.first)}`
          : `steps ${units.exact(run.first)} to ${units.exact(run.last)}`,
        facts: figures.map(fact),
      };
    });
    const shapes = [
      svg("polygon", {
        class: "band",
        points: [...through("max"), ...through("min").reverse()].join(" "),
      }),
      svg("polyline", { class: "line", points: through("mean").join(" ") }),
      svg("line", {
        class: "guide",
        x1: frame.left,
        x2: frame.right,
        y1: y(median),
        y2: y(median),
      }),
    ];
    if (slowest) {
      const [cx, cy] = [xOf(runs[slowest[0]]), y(longest)];
      shapes.push(svg("circle", { class: "alert", cx, cy, r: 4 }));
      const onclick = (event) => {
        event.stopPropagation();
        goTo(marks[slowest[0]].thing);
      };
      const label = pointLabel(`${slowest[1]}: ${units.time(longest)}`, cx, cy - 10, frame);
      shapes.push(fill(label, { class: "strong link", onclick }, []));
    }
    return { marks, shapes };
  };
  const chart = plot({
    label: "Step time over the run",
    height: 230,
    x: {
      least: runs[0].first,
      most: runs.at(-1).last,
      format: units.count,
      title: "step",
    },
    y: {
      least: isLog ? shortest / 1.2 : 0,
      most: longest * 1.08,
      isLog,
      format: units.time,
      title: isLog ? "log scale" : "",
    },
    draw,
  });
  const joined =
    spans[0][1] > 1 ? `mean and range of every ${units.count(spans[0][1])} steps; ` : "";
  return html(
    "div",
    { style: "flex: 3 1 460px" },
    caption("Over the run", `${joined}the dashed line is the median`),
    chart,
  );
}

function rooflineBlock({ peakFlops, peakBytes, points }) {
  const roof = (intensity) => Math.min(peakFlops ?? Infinity, (peakBytes ?? Infinity) * intensity);
  const hasRoof = Boolean(peakFlops || peakBytes);
  const ridge = peakFlops && peakBytes ? [peakFlops / peakBytes] : [];
  const range = (values, below, above) => ({
    least: Math.min(...values) / below,
    most: Math.max(...values) * above,
    isLog: true,
  });
  const xRange = range([...points.map((point) => point.intensity), ...ridge], 6, 6);
  const corners = hasRoof ? [xRange.least, ...ridge, xRange.most] : [];
  const yRange = range([...points.map((point) => point.flops), ...corners.map(roof)], 2, 2);
  const draw = (x, y, frame) => {
    const outline = corners.map((intensity) => `${x(intensity)},${y(roof(intensity))}`);
    const floor = [`${frame.right},${frame.bottom}`, `${frame.left},${frame.bottom}`];
    const marks = points.map((point) => ({ ...point, x: x(point.intensity), y: y(point.flops) }));
    const labelled = [];
    const labels = marks
      .filter((mark) => !mark.isKey)
      .map((mark) => {
        if (
          labelled.some(
            (other) => Math.abs(other.y - mark.y) < 14 && Math.abs(other.x - mark.x) < 160,
          )
        )
          return null;
        labelled.push(mark);
        return pointLabel(mark.name, mark.x, mark.y, frame);
      });
    const limit = (text, intensity, anchor) =>
      svg(
        "text",
        { class: "strong", x: x(intensity), y: y(roof(intensity)) - 9, "text-anchor": anchor },
        text,
      );
    const shapes = [
      hasRoof && svg("polygon", { class: "band faint", points: [...outline, ...floor].join(" ") }),
      hasRoof && svg("polyline", { class: "line", points: outline.join(" ") }),
      peakFlops && limit(`compute ${units.flopRate(peakFlops)}`, xRange.most, "end"),
      peakBytes &&
        limit(
          `memory ${units.byteRate(peakBytes)}`,
          Math.sqrt(xRange.least * corners[1]) * 1.3,
          "end",
        ),
      marks.map(({ x, y, isKey, section }) =>
        svg("circle", { class: "dot", cx: x, cy: y, r: isKey ? 4 : 7, fill: color(section) }),
      ),
      labels,
    ];
    return { shapes, marks: marks.toSorted((a, b) => a.x - b.x) };
  };
  const chart = plot({
    label: "Roofline",
    height: 300,
    isScatter: true,
    x: {
      ...xRange,
      format: (value) => (value < 1 ? value.toPrecision(1) : units.amount(value)),
      title: "FLOP/byte",
    },
    y: { ...yRange, format: units.amount, title: "FLOP/s" },
    draw,
  });
  const notes = [
    points.some((point) => point.isKey) && "Large dots are sections, and small ones their keys.",
    !hasRoof && "Set PHASETIME_PEAK to draw the machine's limits.",
  ];
  return html("div", {}, caption("", notes.filter(Boolean).join(" ")), chart);
}

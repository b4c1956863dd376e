// Builds the strips along which time runs: the trace, one slow step, and the bars of phases.

/** Returns the trace of the report that is showing, with its lanes unpacked, if it has one. */
function traceOf() {
  const [trace] = blocksOf("timeline");
  if (trace) trace.unpacked ??= trace.lanes.map((lane) => unpackLane(trace, lane));
  return trace;
}

function unpackLane({ kinds }, { name, thing, tracks }) {
  const graph = thing?.part === "devices" && "dev";
  const trailTo = (kind) =>
    kind == null ? [] : [...trailTo(kinds[kind][3]), kinds[kind].slice(1, 3)];
  const unpack = ({ gaps, durations, kinds: ids, numbers }) => {
    const [starts, ends] = [[], []];
    gaps.forEach((gap, at) => {
      starts.push((ends[at - 1] ?? 0) + gap);
      ends.push(starts[at] + durations[at]);
    });
    const about = (at) => {
      const [[label, section, key], number] = [kinds[ids?.[at]] ?? [], numbers?.[at]];
      const figure = units.time(durations[at]);
      return {
        name: ids ? label + key : number ? `step ${units.exact(number)}` : "step",
        figure,
        section,
        number,
        trail: ids && (() => ({ trail: trailTo(ids[at]), isPath: true, graph })),
        facts: () => [
          ["duration", figure],
          ["start", units.time(starts[at])],
        ],
      };
    };
    return { starts, ends, numbers, about };
  };
  return [headingRow(name, "", addressOfThing(thing) && thing), ...tracks.map(unpack)];
}

/** Returns the range of time in which the trace has the steps with some numbers, if it has any. */
function tracedSteps(first, last) {
  let [from, to] = [Infinity, 0];
  for (const { starts, ends, numbers } of traceOf()?.unpacked.flat() ?? []) {
    numbers?.forEach((number, at) => {
      if (number >= first && number <= last)
        [from, to] = [Math.min(from, starts[at]), Math.max(to, ends[at])];
    });
  }
  return from <= to ? [from, to] : null;
}

/** Shows the events of a trace within a range, on an axis whose numbers start at `zero`. */
function traceStrip(trace, zoomKey, range, zero) {
  const hasEvents = (row) => row.starts[firstAfter(row, range[0] - 1)] <= range[1];
  const lanes = trace.unpacked.map((rows) => rows.filter(hasEvents));
  return new Strip({
    label: "Timeline",
    rows: lanes.filter((rows) => rows.length > 1).flat(),
    range,
    names: [
      ...trace.kinds.map(([label, , key]) => label + key),
      ...trace.lanes.map(({ name }) => name),
    ],
    zoomKey,
    zero,
    footer(box, [from, to] = range) {
      const isKept = blocksOf("slowest").some(({ number }) => number && number === box?.number);
      const thing = box?.trail?.() ?? (isKept && { steps: [box.number, box.number] });
      const words = `${units.time(to - from)} in view, from ${units.time(from - zero)}`;
      return [html("span", {}, words), thing && link(thing, `Show ${box.name}`)];
    },
  });
}

function timelineBlock({ note, start, end }) {
  const strip = traceStrip(traceOf(), "timeline.zoom", [start, Math.max(end, start + 1)], 0);
  return html(
    "div",
    {},
    caption("", `${note}. Time runs from the start of the program.`),
    strip.node,
  );
}

/** Without a trace, a step still has the sum of each path's calls, which are laid side by side. */
function summedStrip({ name, duration }, table) {
  const shares = table?.columns.find((column) => column.title === "of the step");
  const hasBox = (row) =>
    table.sections[row] != null && markedName(table, row) === table.names[row];
  const widthOf = (_, row) => (hasBox(row) ? (shares.values[row] ?? 0) * duration : 0);
  const about = (row) => ({
    name: table.names[row],
    figure: cellText(shares, row),
    section: table.sections[row],
    facts: () => rowFacts(table.columns, row),
  });
  const levels = shares ? flameLevels(table, Float64Array.from(table.names, widthOf), about) : [];
  const whole = () => ({ name, figure: units.time(duration) });
  return new Strip({
    label: `The paths of ${name}`,
    rows: [{ starts: [0], ends: [duration], about: whole }, ...levels],
    range: [0, Math.max(1, duration)],
    names: table?.names ?? [],
    zoomKey: "slowest.sums.zoom",
    zero: 0,
    footer: (box) => box?.id != null && link(thingIn(table, box.id), `Show ${box.name}`),
  });
}

/** A trace has only the polls of a future, so a step that waits gets its sums as well. */
function stepBlock(step) {
  const { name, number, start, duration, waits } = step;
  const [trace, next] = [traceOf(), placed[placed.indexOf(step) + 1]];
  const isTraced = start >= trace?.wholeFrom && tracedSteps(number, number);
  const title = `${name}: ${units.time(duration)}`;
  // The warm-up has no timeline, even where the run has one.
  const remedy = reports[0].parts.some(({ id }) => id === "timeline")
    ? " The trace does not reach back to it."
    : " For single calls, have the program write this page with PHASETIME_TRACE=on.";
  const sums = (waits || !isTraced) && [
    caption(
      title,
      `A box sums a path's calls, so it shows how long and not when.${isTraced ? "" : remedy}`,
    ),
    summedStrip(step, next?.subject === "path" ? next : null).node,
  ];
  const events = isTraced && [
    caption(
      !sums && title,
      "This is all that ran meanwhile. Time runs from the start of the step.",
    ),
    traceStrip(trace, "slowest.zoom", [start, start + duration], start).node,
  ];
  return html("div", {}, sums, events);
}

function lanesBlock({ title, lanes }) {
  const rows = lanes.flatMap(({ name, figure, thing, boxes }) => {
    let end = 0;
    const ends = boxes.map(({ time }) => (end += time));
    const about = (at) => {
      const { name, thing, time } = boxes[at];
      return {
        name,
        thing: thing && { ...thing, isPath: true },
        figure: units.time(time),
        section: thing?.trail[0][0],
        isFaded: !thing,
      };
    };
    const starts = ends.map((end, at) => end - boxes[at].time);
    return [headingRow(name, figure, thing), { starts, ends, about, end }];
  });
  const names = lanes.flatMap((lane) => [lane, ...lane.boxes]).map(({ name }) => name);
  const range = [0, greatest(rows.map((row) => row.end)) || 1];
  return html("div", {}, caption(title, ""), new Strip({ label: title, rows, range, names }).node);
}

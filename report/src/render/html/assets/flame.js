// Builds a flame graph above the table of the same rows. The figure on each box is also the first
// one in its row, so the two cannot disagree.

/** Returns each row's own weight with that of all the rows under it. A parent precedes its children. */
function widthsIn({ names, parents }, flame) {
  if (flame.widths) return flame.widths;
  const widths = Float64Array.from(names, (_, row) => flame.weights[row] ?? 0);
  for (let row = names.length - 1; row >= 0; row--) {
    if (parents[row] != null) widths[parents[row]] += widths[row];
  }
  return (flame.widths = widths);
}

/** Lays the rows of a table out as levels of boxes, each under its parent. `about` describes a row. */
function flameLevels({ parents }, widths, about) {
  const [starts, nextStarts] = [widths.slice(), widths.slice()];
  const [depths, levels] = [[], []];
  let extent = 0;
  widths.forEach((width, row) => {
    const parent = parents[row];
    if (!width || (parent != null && !(parent in depths))) return;
    starts[row] = nextStarts[row] = parent == null ? extent : nextStarts[parent];
    if (parent == null) extent += width;
    else nextStarts[parent] += width;
    (levels[(depths[row] = (depths[parent] ?? -1) + 1)] ??= []).push(row);
  });
  return levels.map((ids) => {
    ids.sort((a, b) => starts[a] - starts[b]);
    return {
      ids,
      starts: ids.map((row) => starts[row]),
      ends: ids.map((row) => starts[row] + widths[row]),
      about: (at) => ({ id: ids[at], ...about(ids[at]) }),
    };
  });
}

/** Returns a row's figures as the facts of a tooltip. */
function rowFacts(columns, row) {
  return columns.map((column) => [column.title, cellText(column, row)]).filter(([, text]) => text);
}

/** Returns the column that holds the widths of a flame graph's boxes. */
function flameColumn(table, flame) {
  const widths = widthsIn(table, flame);
  const whole = widths.reduce((sum, width, row) => sum + (table.parents[row] == null && width), 0);
  const isEstimate = (tags) => flame.unit === "time" && tags?.includes("sampled");
  const estimates = Object.entries(table.tags).filter(([, tags]) => isEstimate(tags));
  return {
    title: flame.heading,
    unit: flame.unit,
    look: "bar",
    whole,
    values: Array.from(widths, (width) => width || null),
    estimates: Object.fromEntries(estimates),
  };
}

/** Returns links to the other parts that have more on a row's section. */
function furtherLinks(table, row) {
  const [section, measure] = [table.sections[row], measureOf(table, row)];
  const homes = { hotspots: "Show in Sections", functions: "Show its functions" };
  return Object.entries(homes).map(([part, title]) => {
    for (const block of section == null || part === table.id ? [] : blocksOf(part)) {
      const { names, sections: ofRow } = block.table;
      const isIts = (_, at) => ofRow[at] === section && measureOf(block.table, at) === measure;
      const found = names.findIndex(isIts);
      if (found >= 0) return link({ block, row: found }, title);
    }
    return null;
  });
}

/** `gridOf` returns the grid of the same rows, once there is one. */
function flameGraph(table, flame, column, gridOf) {
  const noun = flame.title.replace(/^[A-Z][a-z]/, (start) => start.toLowerCase());
  const write = units[flame.unit];
  const isElsewhere = flame.tag === "ext" || flame.tag === "dev";
  const levels = flameLevels(table, widthsIn(table, flame), (row) => ({
    name: markedName(table, row),
    figure: cellText(column, row),
    section: table.sections[row],
    // In the graph of external or device time, the host's rows only show where that ran.
    isFaded: gridOf()?.rows.matches?.[row] === 0 || (isElsewhere && !measureOf(table, row)),
    facts: () => [
      [`of all ${noun}`, units.percent(column.values[row] / column.whole)],
      ...rowFacts(gridOf().columns, row),
    ],
  }));
  const all = () => ({ name: `all ${noun}`, figure: write(column.whole), isFaded: true });
  return new Strip({
    label: `Flame graph of ${noun}`,
    rows: [{ starts: [0], ends: [column.whole], about: all }, ...levels],
    range: [0, column.whole],
    names: table.names.map((_, row) => markedName(table, row)),
    zoomKey: `${table.id}.zoom`,
    selecting: ({ id }) => gridOf().selecting(id),
    footer(_, range) {
      const row = gridOf()?.selected;
      const path = pathTo(table, row).map((row) => markedName(table, row));
      const inView = range && `${write(Math.round(range[1] - range[0]))} in view`;
      const words = html("span", {}, [path.join(" › "), inView].filter(Boolean).join(": "));
      return [words, row != null && furtherLinks(table, row)];
    },
  });
}

function callTreeBlock({ table, flames }) {
  const { id } = table;
  const [holder, found] = [
    html("div", { class: "graph" }),
    html("span", { class: "found", role: "status" }),
  ];
  let grid;
  const show = (choice) => {
    grid = null;
    const flame = flames[choice];
    const column = flame && flameColumn(table, flame);
    const strip = flame && flameGraph(table, flame, column, () => grid);
    const boxOf = (row) => {
      const level = pathTo(table, row).length;
      return strip?.box(level, strip.rows[level]?.ids?.indexOf(row));
    };
    new Grid(table, {
      leading: flame?.heading ? [column] : [],
      onChange(changed) {
        grid = changed;
        found.textContent = matchesText(grid);
        strip?.mark(boxOf(grid.selected));
      },
      onActivate: (row) => strip?.open(boxOf(row)),
      alongWith: (row) => strip?.panningTo(boxOf(row)),
    });
    refill(holder, strip?.node, grid.node);
  };
  const titles = flames.map((flame) => flame.title);
  const graphs =
    flames.length > 1 ? chooser(`${id}.graph`, "Measure", titles, show, /\.zoom$/) : show(0);
  const folds = grid.rows.isTree && [
    button("Expand all", () => update({ [`${id}.open`]: "all" })),
    button("Collapse all", () => update({ [`${id}.open`]: "none", [`${id}.row`]: "" })),
  ];
  const search = searchBox(`${id}.find`, `Search ${table.subject}s`);
  const controls = html(
    "div",
    { class: "controls" },
    graphs,
    found,
    search,
    folds,
    copyButton(() => grid),
  );
  return html("div", { class: "call-tree" }, controls, holder);
}

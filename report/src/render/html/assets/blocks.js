// Builds each kind of block in the page's data.

/** A table with more rows than this has a search box. */
const MOST_ROWS_UNSEARCHED = 12;

function matchesText({ rows }) {
  const matches = rows.matches?.reduce((sum, match) => sum + match, 0);
  return matches == null ? "" : `${units.count(matches)} ${matches === 1 ? "match" : "matches"}`;
}

/** Shows the histogram of a row's calls. */
function distributionOf(table, row) {
  const [distribution, section] = [table.distributions[row], table.sections[row]];
  const title = [swatch(section), link(thingIn(table, row), markedName(table, row))];
  if (!distribution) return caption(title, "has no single durations");
  return [
    caption(title, distributionNote(distribution)),
    histogram(distribution, color(section), "calls", 190),
  ];
}

function tableBlock(table, partTitle) {
  const [detail, found] = [
    html("div", { class: "detail" }),
    html("span", { class: "found", role: "status" }),
  ];
  const search = searchBox(`${table.id}.find`, "Search");
  const onChange = (grid) => {
    found.textContent = matchesText(grid);
    // A search that came along from another view must stay in sight, to be cleared.
    const isNeeded = grid.rows.count > MOST_ROWS_UNSEARCHED || grid.rows.matches;
    search.hidden = !isNeeded && document.activeElement !== search;
    const row = grid.selected ?? table.names.findIndex((_, row) => table.distributions[row]);
    if (grid.hasSparklines) refill(detail, distributionOf(table, row));
  };
  const grid = new Grid(table, { onChange });
  const heatKey =
    grid.hottest > 0 &&
    html("span", { class: "heat-key" }, "0", html("span"), units.time(grid.hottest));
  // A table that is named like its part needs no title.
  const title = table.title !== partTitle && table.title;
  grid.node.prepend(
    caption(
      title,
      "",
      heatKey,
      found,
      search,
      copyButton(() => grid),
    ),
  );
  return html("div", {}, grid.node, grid.hasSparklines && detail);
}

/** A view is built anew each time, from the state alone. */
function choiceBlock({ id, titles, views }, partTitle) {
  const holder = html("div", { class: "view" });
  const show = (choice) => refill(holder, buildBlocks(views[choice][1], partTitle));
  return html("div", { class: "choice" }, chooser(id, "View", titles, show), holder);
}

function tilesBlock({ title, thing, tiles }) {
  const tile = ({ title, figure, detail, thing }) =>
    html(
      "div",
      {},
      html("dt", {}, title),
      html("dd", { class: "figure" }, figure),
      html("dd", {}, link(thing, detail)),
    );
  const figures = html("dl", { class: "tiles" }, tiles.map(tile));
  return html("div", {}, title && caption(link(thing, title), ""), figures);
}

function histogramBlock({ title, distribution }) {
  const chart = histogram(distribution, "var(--accent)", "steps", 230);
  return html("div", { style: "flex: 2 1 320px" }, caption(title, ""), chart);
}

function buildBlocks(blocks, partTitle) {
  const builders = {
    choice: choiceBlock,
    beside: ({ blocks }) => html("div", { class: "beside" }, buildBlocks(blocks)),
    tiles: tilesBlock,
    note: ({ text }) => list("notes", [text]),
    table: tableBlock,
    callTree: callTreeBlock,
    histogram: histogramBlock,
    history: historyBlock,
    lanes: lanesBlock,
    roofline: rooflineBlock,
    step: stepBlock,
    timeline: timelineBlock,
  };
  return blocks.map((block) => builders[block.kind](block, partTitle));
}

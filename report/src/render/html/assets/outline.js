// Gives each block of a report its place: an id for its keys in the state, and the choices that
// bring it into view. Nothing is drawn here, so a link can find a row in a view that is not showing.

/** A choice is named for its depth: among a part's views, among things, or among a thing's tables. */
const CHOICE_NAMES = ["view", "of", "table"];
const FIRST_PARTS = ["causes", "tree", "hotspots", "functions", "steps", "slowest", "timeline"];

/** These are the blocks of the report that is showing, in order, but for its choices. */
let placed = [];

/** Drops the views that hold nothing, and puts a lone view's blocks in place of its choice. */
function pruned(blocks, depth) {
  return blocks.flatMap((block) => {
    if (block.kind !== "choice") return [block];
    const views = block.views
      .map(([title, blocks]) => [title, pruned(blocks, depth + 1)])
      .filter(([, blocks]) => blocks.length > 0);
    const name = CHOICE_NAMES[depth];
    return views.length > 1 ? [{ ...block, name, views }] : (views[0]?.[1] ?? []);
  });
}

/**
 * Places some blocks after `tables` tables of a part, and returns how many there are then. Tables
 * that take each other's place share an id, so a search or an order outlasts a change of view.
 */
function place(blocks, part, choices, tables) {
  for (const block of blocks) {
    if (block.kind === "choice") {
      block.id = `${part}.${block.name}`;
      block.titles = block.views.map(([title]) => title).map(numbering());
      const placeView = ([, blocks], at) =>
        place(blocks, part, { ...choices, [block.id]: at > 0 && block.titles[at] }, tables);
      tables = greatest(block.views.map(placeView));
      continue;
    }
    const table = block.kind === "table" ? block : block.table;
    if (table) table.id = tables++ ? part + tables : part;
    placed.push(Object.assign(block, { part, choices, table }));
  }
  return tables;
}

/** Returns the parts of a report that hold anything, in the order of the page. */
function outline(report) {
  const rank = ({ id }) =>
    FIRST_PARTS.includes(id) ? FIRST_PARTS.indexOf(id) : FIRST_PARTS.length;
  const parts = report.parts
    .map((part) => ({ ...part, blocks: pruned(part.blocks, 0) }))
    .filter(({ blocks }) => blocks.length > 0)
    .sort((one, other) => rank(one) - rank(other));
  placed = [];
  parts.forEach(({ id, blocks }) => place(blocks, id, {}, 0));
  return parts;
}

function blocksOf(part) {
  return placed.filter((block) => block.part === part);
}

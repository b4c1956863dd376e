// Leads from a name to the thing that it names. Each thing has one address, which is a change of
// the state. A thing is one of these:
//
// - `{ part }` is a part of the page.
// - `{ part, name }` is a step, a queue, a thread, a function or a process. With `nth`, it is
//   the one that comes after so many namesakes.
// - `{ trail, graph }` is some calls in the tree. The trail holds [section, key] pairs, of which the
//   last is the calls' own and the others lie above it. A key is written as in a name: " [3]".
//   The graph is "ext", "dev" or "cpu", or else the one that is showing. With `isPath`, the trail
//   leaves out nothing under the step or the root, so calls that lie deeper are not meant.
// - `{ node }` is a row of the tree with keys summed.
// - `{ steps: [first, last] }` is the steps with those numbers.
// - `{ block, row }` is a row of some block's table.

/** Returns what follows the section's name in a row's name, or null if it has another name. */
function keyIn({ names, sections: ofRow }, row) {
  const [name, own] = [names[row], sections[ofRow[row]]?.name];
  return name === own || name.startsWith(`${own} [`) ? name.slice(own.length) : null;
}

/** Returns the rows from a root down to `row`. */
function pathTo({ parents }, row) {
  const path = [];
  for (; row != null; row = parents[row]) path.unshift(row);
  return path;
}

function measureOf({ tags }, row) {
  return tags[row]?.find((tag) => tag === "ext" || tag === "dev");
}

/** Returns the thing that a row names, if that has an address elsewhere. */
function thingIn(table, row) {
  const { subject, keysOf, names, sections: ofRow } = table;
  if (subject === "step") {
    return blocksOf("slowest").filter((block) => block.kind === "step")[row];
  }
  const isFunction = subject === "function" && keyIn(table, row) == null;
  if (ofRow[row] == null || isFunction || partOf(table.id) === "tree") return null;
  const trail = pathTo(table, row)
    .filter((row) => ofRow[row] != null)
    .map((row) => [ofRow[row], keysOf ? ` [${names[row]}]` : keyIn(table, row)]);
  if (keysOf?.outer != null) trail.unshift([keysOf.outer]);
  const usual = subject === "kernel" ? "dev" : table.columns[0]?.title === "CPU" && "cpu";
  const isPath = ["path", "phase", "function"].includes(subject);
  return { trail, isPath, graph: keysOf?.measure ?? measureOf(table, row) ?? usual };
}

/** Returns the changes that show one row of a block's table, and nothing that would hide it. */
function rowAddress({ part, choices, table }, row, find) {
  const { id } = table;
  return {
    [`${id}.row`]: rowNames(table)[row],
    ...choices,
    ...forgetLayout(part),
    [`${id}.find`]: find,
  };
}

/** Returns the rows at the end of a trail. `fits` compares a row's key with the one that is wanted. */
function rowsOnTrail(table, trail, fits) {
  const isAt = (row, [section, key]) =>
    table.sections[row] === section && (!key || fits(keyIn(table, row) ?? "", key));
  const isAtEnd = (row) => {
    if (!isAt(row, trail.at(-1))) return false;
    let passed = 0;
    for (const above of pathTo(table, table.parents[row])) {
      if (passed < trail.length - 1 && isAt(above, trail[passed])) passed++;
    }
    return passed === trail.length - 1;
  };
  return [...table.names.keys()].filter(isAtEnd);
}

/** Where several paths fit, a search marks them all, and the widest is selected. */
function treeAddress({ trail, isPath, node, graph }) {
  const [summed, everyKey = summed] = blocksOf("tree");
  if (!summed) return null;
  const [section, key = ""] = trail?.at(-1) ?? [];
  const name = sections[section]?.name;
  const search = (block, trail, find, fits = (key, wanted) => key === wanted) => {
    const rows = rowsOnTrail(block.table, trail, fits);
    return rows.length > 0 && { block, rows, find };
  };
  // A family of keys is their common first word, and the last resort is the section alone.
  const isInFamily = (key, family) => key === family || key.startsWith(`${family.slice(0, -1)} `);
  const found =
    (node != null && { block: summed, rows: [node] }) ||
    search(trail.some(([, key]) => key) ? everyKey : summed, trail, `"${name}${key ?? ""}"`) ||
    (key && search(everyKey, trail, name + key.slice(0, -1), isInFamily)) ||
    search(summed, [[section]], `"${name}"`);
  if (!found) return null;

  const { table, flames } = found.block;
  const measure = graph === "ext" || graph === "dev" ? graph : undefined;
  const measured = found.rows.filter((row) => measureOf(table, row) === measure);
  let rows = measured.length > 0 ? measured : found.rows;
  if (isPath) {
    const depths = rows.map((row) => pathTo(table, row).length);
    const least = depths.reduce((least, depth) => Math.min(least, depth));
    rows = rows.filter((_, at) => depths[at] === least);
  }
  const tag = graph || measureOf(table, rows[0]);
  const isShowing = (flame) => flame.tag === "cpu" && flame.title === state.get("tree.graph");
  const flame = flames.find((flame) => (tag ? flame.tag === tag : isShowing(flame))) ?? flames[0];
  const widths = flame ? widthsIn(table, flame) : [];
  const widest = rows.reduce((most, row) => (widths[row] > widths[most] ? row : most));
  const address = rowAddress(found.block, widest, rows.length > 1 && found.find);
  return { ...address, "tree.graph": flame !== flames[0] && flame.title };
}

/** A step or a queue has a view of its own, and any other thing a row. A function can have several. */
function namedAddress({ part, name, nth }) {
  const group = blocksOf(part).filter((block) => block.name === name)[nth ?? 0];
  // The key of that choice comes first, because the first key is where a link arrives.
  if (group) return { [`${part}.of`]: "", ...group.choices, ...forgetLayout(part) };
  for (const block of blocksOf(part).filter((block) => block.table)) {
    const { table } = block;
    // A row of merged threads has their number after its name. A row of a section is never meant.
    const isNamed = (text) =>
      text === name || (part === "threads" && text.replace(/ \([\d,]+\)$/, "") === name);
    const isIt = (row) => isNamed(table.names[row]) && keyIn(table, row) == null;
    const rows = [...table.names.keys()].filter(isIt);
    const row = rows[nth ?? 0];
    if (row != null) return rowAddress(block, row, nth == null && rows.length > 1 && `"${name}"`);
  }
  return null;
}

/** One of the slowest steps has a view of its own. Any other can only be seen in a trace. */
function stepsAddress([first, last]) {
  const kept = blocksOf("slowest").find(({ number }) => number >= first && number <= last);
  if (kept) return namedAddress(kept);
  const range = tracedSteps(first, last);
  return range && { "timeline.zoom": zoomText(range) };
}

/** Returns the changes of the state that show a thing, or null if the page does not have it. */
function addressOfThing(thing) {
  if (!thing) return null;
  if (thing.steps) return stepsAddress(thing.steps);
  if (thing.name != null) return namedAddress(thing);
  if (thing.trail || thing.node != null) return treeAddress(thing);
  return thing.block ? rowAddress(thing.block, thing.row) : { at: thing.part };
}

function goTo(thing) {
  const address = addressOfThing(thing);
  if (!address) return;
  update(address);
  arrive();
}

/** A link finds its address only when it may be used, since that depends on the state and takes a search. */
function link(thing, ...content) {
  if (!thing) return content;
  const aim = () => (node.href = addressOf(stateWith(addressOfThing(thing) ?? {})));
  const onclick = (event) => {
    aim();
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    goTo(thing);
  };
  const node = html("a", { href: "#", onclick, onfocus: aim, onpointerover: aim }, content);
  return node;
}

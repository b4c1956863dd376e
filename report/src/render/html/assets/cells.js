// Builds what goes in a table's cells: figures, bars and small histograms.

const CHARACTER_WIDTH = 7.2;
const PICTURE_WIDTH = 116;

function cellText(column, row) {
  const value = column.values[row];
  return value == null ? "" : (column.estimates[row] ? "~" : "") + units[column.unit](value);
}

function columnWidth({ title, unit, look, values, estimates }) {
  const lengths = {
    text: () => Math.min(greatest(Object.values(values).map((text) => text?.length)) + 2, 48),
    exact: () => units.exact(greatest(Object.values(values))).length,
    count: () => units.count(Math.min(greatest(Object.values(values)), 1e9 - 1)).length,
  };
  const usual = { flopRate: 13, byteRate: 10 }[unit] ?? 7;
  const length = (lengths[unit]?.() ?? usual) + (Object.keys(estimates).length > 0 ? 1 : 0);
  const characters = Math.max(length, Math.min(title.length, 18));
  return look === "bar" ? 136 : Math.round(characters * CHARACTER_WIDTH + 19);
}

/** Returns the thing that a cell's text names, in a column that names things of some part. */
function thingNamed(part, name) {
  if (part !== "tree") return part && { part, name };
  const section = sections.findIndex((section) => section.name === name);
  return section >= 0 && { trail: [[section]] };
}

/** `hottest` is the greatest value in all the shaded columns of the table. */
function cell(column, row, section, hottest) {
  const [value, text] = [column.values[row], cellText(column, row)];
  if (value == null) return html("td");
  if (column.unit === "text") {
    return html("td", { class: "text", title: text }, link(thingNamed(column.part, text), text));
  }
  if (column.look === "heat") {
    return html("td", { class: "heat", style: `--heat: ${(100 * value) / hottest}%` }, text);
  }
  const length = Math.min(value / (column.whole ?? 1), 1) * 100;
  const style = `--length: ${length}%; --paint: ${color(section)}`;
  return html("td", column.look === "bar" ? { class: "bar", style } : {}, text);
}

/** Returns the columns that split a table's time by state, unless nearly all of it is in the first. */
function splitColumns({ subject, names }, columns) {
  const [first, ...others] = columns.filter(stateOf);
  const matters = ({ values }) =>
    names.some((_, row) => values[row] > (first.values[row] ?? 0) / 50);
  // A category has no blocked time, so the states that it has would not add up.
  return subject !== "category" && others.some(matters) ? [first, ...others] : null;
}

/** Draws how one row's time divides among the columns of some states. */
function splitBar(columns, row) {
  const sum = columns.reduce((sum, { values }) => sum + (values[row] ?? 0), 0);
  let x = 0;
  const piece = (column) => {
    const width = (96 * (column.values[row] ?? 0)) / sum;
    const paint = stateColor(stateOf(column));
    return svg("rect", { x: (x += width) - width, y: 5, width, height: 8, fill: paint });
  };
  return sum > 0 && picture(columns.map(piece));
}

function sparkline({ counts }, section) {
  const [most, width] = [greatest(counts), Math.min(96 / counts.length, 5)];
  const bar = (count, at) =>
    `M${at * width} 18v${count && -Math.max(1, (16 * count) / most)}h${width}V18z`;
  return picture(svg("path", { d: counts.map(bar).join(""), fill: color(section) }));
}

function picture(shapes) {
  return svg("svg", { width: 96, height: 18, "aria-hidden": true }, shapes);
}

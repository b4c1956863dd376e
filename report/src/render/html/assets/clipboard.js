// Copies tables as tab-separated text, which a spreadsheet reads as figures and never as formulas.

const COPIED_UNITS = { time: "ns", bytes: "B", percent: "%", margin: "%" };

/** A spreadsheet runs what starts with a sign, even inside quotes, unless an apostrophe comes first. */
function defused(text) {
  return /^[\s"]*[=+\-@＝＋－＠]/.test(text) && !/^-\d+$/.test(text) ? `'${text}` : text;
}

/** Quotes keep a cell whole in a spreadsheet that also splits at commas or semicolons. */
function textCell(text) {
  return /[",;]/.test(text) ? `"${defused(text).replaceAll('"', '""')}"` : defused(text);
}

/** Writes a line for each row that a grid's search keeps. Figures are bare numbers, and the headings have the units. */
function tableText({ table, columns, rows }) {
  const heading = ({ title, unit }) =>
    textCell(unit in COPIED_UNITS ? `${title} (${COPIED_UNITS[unit]})` : title);
  const figure = ({ unit, values }, row) => {
    const value = values[row];
    if (value == null || unit === "text") return textCell(value ?? "");
    return COPIED_UNITS[unit] === "%" ? Number((value * 100).toPrecision(6)) : value;
  };
  const hasMarks = Object.values(table.tags).some((tags) => tags?.some((tag) => tag in TAGS));
  const line = (row) => [
    textCell(rowNames(table)[row]),
    ...columns.map((column) => figure(column, row)),
    ...(hasMarks ? [table.tags[row]?.filter((tag) => tag in TAGS).join(" ")] : []),
  ];
  const headings = [table.subject, ...columns.map(heading), ...(hasMarks ? ["marks"] : [])];
  return [headings, ...rows.list().map(line)].map((cells) => `${cells.join("\t")}\n`).join("");
}

/** This is what the next copy puts on the clipboard, in place of the selection. */
let textToCopy;

/** The newer clipboard API is missing on a page that is served without TLS, as artefacts can be. */
function copy(text) {
  textToCopy = text;
  const isCopied = document.execCommand("copy");
  textToCopy = null;
  return isCopied;
}

/** `gridOf` returns the grid that is showing. The button says for a moment what it did. */
function copyButton(gridOf) {
  const node = button("Copy", () => {
    const isCopied = copy(tableText(gridOf()));
    node.textContent = isCopied ? "Copied" : "Not allowed";
    setTimeout(() => (node.textContent = "Copy"), 1500);
  });
  return node;
}

/** Returns the text for a copy by keys or by the browser's menu. That can reach a spreadsheet too. */
function selectedText() {
  const [selection, table] = [getSelection(), document.activeElement.closest("table")];
  // A spacer stands for rows that are not drawn, which the selection would otherwise lose.
  const spacers = [...(table?.querySelectorAll("tr[aria-hidden]") ?? [])];
  const isWhole = selection.isCollapsed || spacers.some((row) => selection.containsNode(row, true));
  if (table && isWhole) return tableText(grids.get(table));
  return `${selection}`.replace(/[^\t\r\n]+/g, defused);
}

function followCopying() {
  document.addEventListener("copy", (event) => {
    const text = textToCopy ?? (!document.activeElement.matches("input") && selectedText());
    if (!text) return;
    event.clipboardData.setData("text/plain", text);
    event.preventDefault();
  });
}

// Builds the page around the blocks: its menu and its header. This file starts the script.

/** These are the run, and its warm-up if that has figures. */
const reports = JSON.parse(document.getElementById("data").textContent);

function header({ title, marks, facts, metadata }) {
  const pairs = metadata.map(([name, value]) => [`${name}: `, html("b", {}, value)]);
  const badges = marks.map((mark) => html("span", { class: "tag hot" }, mark));
  return html("header", {}, html("h1", {}, title, badges), list("facts", [...facts, ...pairs]));
}

function showReport(report) {
  const { tiles, findings, notes } = report;
  sections = report.sections;
  const parts = outline(report).map(({ id, title, blocks }) => [
    id,
    title,
    buildBlocks(blocks, title),
  ]);
  if (findings.length > 0) {
    parts.unshift(["findings", "Findings", list("findings", findings.map(findingItem))]);
  }
  const card = ([id, title, content]) =>
    html("section", { id, "aria-label": title, tabindex: -1 }, html("h2", {}, title), content);
  refill(
    document.getElementById("report"),
    header(report),
    tiles.length > 0 && tilesBlock({ tiles }),
    list("notes", notes),
    parts.map(card),
  );
  refill(
    document.getElementById("menu"),
    parts.map(([part, title]) => link({ part }, title)),
  );
  document.title = `${report.title} · phasetime`;
}

function start() {
  followTheme();
  followPrinting();
  followCopying();
  followAddress();
  const show = (choice) => showReport(reports[choice]);
  if (reports.length === 1) show(0);
  else
    document.getElementById("theme").before(chooser("window", "Window", ["Run", "Warm-up"], show));
  arrive();
  document.addEventListener("keydown", (event) => {
    const search = document.querySelector("#tree input");
    if (event.key !== "/" || event.target.matches("input, select") || !search) return;
    event.preventDefault();
    search.focus();
    search.select();
  });
}

start();

// Says what the marks and the headings of tables mean. Each table explains those that it has.

const TAGS = {
  ext: "Time that the program gave to record! itself. It adds to no other figure.",
  dev: "Time on a device. It adds to no other figure.",
  sampled: "Figures marked ~ are estimated from some of the calls.",
  async: "A future. Its shares, means and percentiles are of elapsed time.",
  open: "Some calls had not ended. Their time so far is in self time and shares, not in the total.",
  overflow: "Calls past the cap on paths. Their time is also in their unknown parents' totals.",
  recursive: "Every activation is a call, and only the outermost adds to the total.",
  attached: "Some children ran on other threads, so their totals can outlast it.",
  hot: "Over 1.5x the mean of the keys.",
  short: "Near the timer's own cost, so it reads long.",
};

/** These are what a thread or a future can be doing. Each has one colour in every table. */
const STATES = {
  CPU: "on a core",
  blocked: "asleep on a lock, I/O, a sleep or a join",
  preempted: "ready, with no core free",
  "off CPU": "blocked or preempted",
  waiting: "between the polls of a future",
};

/** Every share is here with its base, which a browser test checks. */
const HEADINGS = {
  ...STATES,
  cancelled: "calls that were dropped before they completed, as by a timeout",
  busy: "inside calls, or for a future, inside its polls",
  self: "in no child on the same thread",
  pending: "waiting so far, in futures that had not ended",
  margin: "of the total, at 95% confidence",
  attributed: "its part of the elapsed time of the roots, where parallel work counts once",
  "total CPU": "with the paths under it, on all threads",
  "total external": "with the paths under it",
  "total on device": "with the paths under it, on all queues",
  "total calls": "with the paths under it",
  "own %": "of the elapsed time in the title, without the sections under it",
  "CPU %": "of all CPU time in sections",
  "self %": "of all self time",
  "of all": "of all external time, or of all device time",
  "of step": "of the time of all steps, with the sections under it",
  "of roots": "of the elapsed time of all roots, with the sections under it",
  "of the step": "of this step's time, with the paths under it",
  "of parent": "of the time of the row that it is nested in, or for a root, of all roots",
  "of samples": "of the CPU time of all function samples",
  "of section": "of the section's elapsed time",
  "of device": "of this queue's summed intervals",
  "of peak": "of the limit in PHASETIME_PEAK that bounds it",
  "of wall": "of wall time",
  "CPU of wall": "CPU time over wall time",
};

/** Returns the state that a column measures, if any. The causes head theirs like `% blocked`. */
function stateOf({ title, look }) {
  const state = title.replace("% ", "");
  return look !== "heat" && Object.hasOwn(STATES, state) ? state : null;
}

function stateColor(state) {
  return `var(--state-${Object.keys(STATES).indexOf(state)})`;
}

/** The heading of a heat map's column is a user's name for a section, so it has no entry here. */
function meaningOf(column) {
  const { title, look } = column;
  if (stateOf(column) && title[0] === "%") return `the part of own % ${STATES[stateOf(column)]}`;
  return look !== "heat" && Object.hasOwn(HEADINGS, title) ? HEADINGS[title] : null;
}

function tagBadge(tag) {
  return tag in TAGS && html("span", { class: `tag ${tag}`, title: TAGS[tag] }, tag);
}

function legend({ tags }, columns, hasSplit) {
  const used = new Set(Object.values(tags).flat());
  const marks = Object.keys(TAGS).filter((tag) => used.has(tag));
  const heading = (column) => [
    hasSplit && stateOf(column) && swatch(null, stateColor(stateOf(column))),
    html("b", {}, column.title),
    `: ${meaningOf(column)}`,
  ];
  return list("legend", [
    ...columns.filter(meaningOf).map(heading),
    ...marks.map((tag) => [tagBadge(tag), ` ${TAGS[tag]}`]),
  ]);
}

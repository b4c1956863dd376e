// Lists the findings, and makes links of the names in their sentences.

/** This is what a finding's link calls the things of each part. */
const NOUNS = {
  slowest: "step",
  devices: "queue",
  threads: "thread",
  functions: "function",
  processes: "process",
};

/**
 * A section can be called `run` or `work`, and the sentences use such words too. So a word is taken
 * for a name only where a finding puts names, and not if it is one of the few that stand there too.
 */
const BEFORE_NAME =
  /^|[.,;:] |(?:\b(?:[Ii]n|of|by|and|gives|outside|Its|See)|while|goes to|there for|(?:next|work|section|function) is) /;
const AFTER_NAME = /$| |[.,;:](?: |$)/;
const PLAIN_WORDS = /^(|all|device|futures|max|next|steps|threads?|wall)$/i;

/** Returns the thing of each name that a finding may hold. What it is about outranks a namesake. */
function thingsOfFinding({ calls, named }) {
  const things = new Map();
  for (const { part, table } of placed) {
    if (table?.subject !== "function" && table?.subject !== "process") continue;
    table.names.forEach((name) => things.set(name, { part, name }));
  }
  sections.forEach(({ name }, section) => things.set(name, { trail: [[section]] }));
  const nameOf = ([section, key = ""]) => sections[section].name + key;
  if (calls) things.set(calls.trail.map(nameOf).join("/"), calls);
  return named ? things.set(named.name, named) : things;
}

function withLinks(text, things) {
  const names = [...things.keys()].filter((name) => text.includes(name) && !PLAIN_WORDS.test(name));
  if (names.length === 0) return text;
  const longestFirst = names.sort((one, other) => other.length - one.length);
  const any = longestFirst.map((name) => name.replace(/\W/g, "\\$&")).join("|");
  const pattern = RegExp(`(${BEFORE_NAME.source})(${any})(?=${AFTER_NAME.source})`);
  // Each match gives three pieces, of which the name is the last.
  return text.split(pattern).map((piece, at) => {
    const thing = at % 3 === 2 && things.get(piece);
    return link(addressOfThing(thing) && thing, piece);
  });
}

function findingItem(finding) {
  const { severity, rule, calls, named } = finding;
  const things = thingsOfFinding(finding);
  const [message, evidence] = [finding.message, finding.evidence].map((text) =>
    withLinks(text, things),
  );
  return [
    html("span", { class: `severity ${severity}`, title: `Rule: ${rule}` }, severity),
    html("p", {}, html("strong", {}, message), " ", evidence),
    addressOfThing(named) && link(named, `Show ${NOUNS[named.part]}`),
    addressOfThing(calls) && link(calls, "Show in tree"),
  ];
}

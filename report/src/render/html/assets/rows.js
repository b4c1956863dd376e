// Decides which rows of a table show, and in what order. A flat table is a tree of roots.

/** Levels start open while the rows that show stay within this. */
const ROWS_OPEN_AT_FIRST = 60;
const COLLATOR = new Intl.Collator("en", { numeric: true });

/** Returns a row's name with the marks that tell it from a sibling of the same section and key. */
function markedName({ names, tags }, row) {
  const marks = tags[row]?.filter((tag) => ["ext", "dev", "overflow"].includes(tag)) ?? [];
  return names[row] + marks.map((mark) => ` (${mark})`).join("");
}

/**
 * The address names a row by its path, so a link outlasts a new run of the same program. A name may
 * hold a slash of its own, so it is the whole paths that are kept apart.
 */
function rowNames(table) {
  if (table.paths) return table.paths;
  const [paths, numbered] = [(table.paths = []), numbering()];
  table.names.forEach((_, row) => {
    const above = paths[table.parents[row]];
    paths.push(numbered((above ? `${above}/` : "") + markedName(table, row)));
  });
  return paths;
}

class Rows {
  constructor(table) {
    this.table = table;
    this.count = table.names.length;
    this.roots = [];
    this.children = new Array(this.count);
    this.depths = new Uint16Array(this.count);
    const levelSizes = [];
    for (let row = 0; row < this.count; row++) {
      const parent = table.parents[row];
      (parent == null ? this.roots : (this.children[parent] ??= [])).push(row);
      const depth = (this.depths[row] = parent == null ? 0 : this.depths[parent] + 1);
      levelSizes[depth] = (levelSizes[depth] ?? 0) + 1;
    }
    this.levels = levelSizes.length;
    this.isTree = this.levels > 1;
    let rowsSoFar = 0;
    this.openLevels = levelSizes.filter((size) => (rowsSoFar += size) <= ROWS_OPEN_AT_FIRST).length;
  }

  has(row, tag) {
    return this.table.tags[row]?.includes(tag) ?? false;
  }

  named(name) {
    const row = name ? rowNames(this.table).indexOf(name) : -1;
    return row < 0 ? null : row;
  }

  /** Sorts siblings by `values`, or with none, puts them back as they came. Blanks go last. */
  sort(values, isDescending) {
    const isLast = Uint8Array.from(
      this.depths,
      (_, row) => values?.[row] == null || this.has(row, "other"),
    );
    const sign = isDescending ? -1 : 1;
    const byValue = (a, b) => sign * (typeof a === "string" ? COLLATOR.compare(a, b) : a - b);
    const compare = (a, b) =>
      isLast[a] - isLast[b] || (!isLast[a] && byValue(values[a], values[b])) || a - b;
    this.roots.sort(compare);
    this.children.forEach((siblings) => siblings.sort(compare));
  }

  /**
   * Keeps the rows whose names hold `text`, with those above and under them. Text in double quotes
   * must be all of a row's name, or of its section's.
   */
  search(text) {
    const { names, parents, sections: ofRow } = this.table;
    const [wanted, exact] = [text.trim().toLowerCase(), text.match(/^\s*"(.+)"\s*$/)?.[1]];
    const fits = exact
      ? (name, row) =>
          name === exact || (sections[ofRow[row]]?.name === exact && keyIn(this.table, row) != null)
      : (name) => name.toLowerCase().includes(wanted);
    this.matches = wanted ? Uint8Array.from(names, fits) : null;
    this.kept = this.matches?.slice();
    this.openAtFirst = Uint8Array.from(
      this.depths,
      (depth) => !wanted && depth + 1 < this.openLevels,
    );
    if (!wanted) return;
    for (let row = 0; row < this.count; row++) this.kept[row] ||= this.kept[parents[row]];
    for (let row = this.count - 1; row >= 0; row--) {
      const leadsToMatch = this.matches[row] || this.openAtFirst[row];
      if (leadsToMatch && parents[row] != null) {
        this.openAtFirst[parents[row]] = this.kept[parents[row]] = 1;
      }
    }
  }

  /**
   * Opens rows as `folds` says, and those above `selected`. The text is "all", "none" or nothing
   * for the usual, and then the numbers of the rows that differ from that, each after a "_".
   */
  fold(folds, selected) {
    const [base, ...differing] = folds.split("_");
    this.base = base;
    this.usual = base ? new Uint8Array(this.count).fill(base === "all") : this.openAtFirst;
    this.open = this.usual.slice();
    differing.forEach((row) => (this.open[Number(row)] ^= 1));
    pathTo(this.table, this.table.parents[selected]).forEach((row) => (this.open[row] = 1));
    this.shown = this.list(this.open);
  }

  /** Returns the text for `fold` that gives the present folds, with one row turned the other way. */
  folds(toggled) {
    const differs = (row) => (this.open[row] !== this.usual[row]) !== (row === toggled);
    return [this.base, ...[...this.open.keys()].filter(differs)].join("_");
  }

  /** Returns the rows that the search keeps, in order. Without `open`, none is folded away. */
  list(open) {
    const rows = [];
    const visit = (row) => {
      if (this.kept && !this.kept[row]) return;
      rows.push(row);
      if (!open || open[row]) this.children[row]?.forEach(visit);
    };
    this.roots.forEach(visit);
    return rows;
  }
}

// Which rows of a table show, and in what order. A flat table is a tree of roots.

/** Levels start open while the rows that show stay within this. */
const ROWS_OPEN_AT_FIRST = 60;
const COLLATOR = new Intl.Collator("en", { numeric: true });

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
    this.isTree = levelSizes.length > 1;

    let rowsSoFar = 0;
    const levels = levelSizes.filter((size) => (rowsSoFar += size) <= ROWS_OPEN_AT_FIRST).length;
    this.openUnsearched = Uint8Array.from(this.depths, (depth) => depth + 1 < levels);
    this.search("");
  }

  has(row, tag) {
    return this.table.tags[row]?.includes(tag) ?? false;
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
    this.list();
  }

  /** Keeps the rows whose names hold `text`, opened up from the roots, and those under them. */
  search(text) {
    const wanted = text.trim().toLowerCase();
    if (!wanted) return this.keep(null);
    this.lowerNames ??= this.table.names.map((name) => name.toLowerCase());
    this.keep(Uint8Array.from(this.lowerNames, (name) => name.includes(wanted)));
  }

  keep(matches) {
    const { parents } = this.table;
    this.matches = matches;
    this.kept = matches?.slice();
    this.open = matches ? new Uint8Array(this.count) : this.openUnsearched;
    if (matches) {
      for (let row = 0; row < this.count; row++) this.kept[row] ||= this.kept[parents[row]];
      for (let row = this.count - 1; row >= 0; row--) {
        const leadsToMatch = matches[row] || this.open[row];
        if (leadsToMatch && parents[row] != null)
          this.open[parents[row]] = this.kept[parents[row]] = 1;
      }
    }
    this.list();
  }

  setOpen(row, isOpen) {
    this.open[row] = isOpen;
    this.list();
  }

  setAllOpen(isOpen) {
    this.open.fill(isOpen);
    this.list();
  }

  /** Opens the rows above `row`. */
  reveal(row) {
    const { parents } = this.table;
    for (let above = parents[row]; above != null; above = parents[above]) this.open[above] = 1;
    this.list();
  }

  list() {
    this.shown = [];
    const visit = (row) => {
      if (this.kept && !this.kept[row]) return;
      this.shown.push(row);
      if (this.open[row]) this.children[row]?.forEach(visit);
    };
    this.roots.forEach(visit);
  }
}

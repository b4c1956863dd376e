// Shows a table or a tree, which the state sorts, searches, folds and selects in. A long one has
// elements only for the rows near its window.

const ROW_HEIGHT = 28;
const ROWS_IN_WINDOW = 18;
const SPARE_ROWS = 50;
/** These fill 35 sheets. Chromium needs 1.6 GB to print 5,000 rows, and over 6 GB for 25,000. */
const MOST_PRINTED_ROWS = 2000;
const PAPER_WIDTH = 920;
/** In a table that is stretched any wider, the eye loses the row between a name and its figures. */
const MOST_STRETCH = 1.75;

/** This has the grid of each table element. */
const grids = new WeakMap();

class Grid {
  /**
   * `leading` holds columns that go before the table's own. `onChange` hears of each change, and
   * `onActivate` of Enter or a double click on a row. `alongWith` gives further changes of the
   * state that selecting a row makes.
   */
  constructor(table, { leading = [], onChange, onActivate, alongWith }) {
    const columns = [...leading, ...table.columns];
    Object.assign(this, { table, columns, onActivate, alongWith, rows: new Rows(table), top: 0 });
    this.names = new Abbreviator(table.names);
    const shaded = columns.filter((column) => column.look === "heat");
    this.hottest = greatest(shaded.map((column) => greatest(Object.values(column.values))));
    this.states = splitColumns(table, columns);
    this.hasSparklines = Object.keys(table.distributions).length > 0;
    this.build();

    const [find, sort, open, row] = ["find", "sort", "open", "row"].map((key) => this.key(key));
    watch(this.node, [find, sort], (text, order) => this.arrange(text, order));
    watch(this.node, [find, sort, open, row], (text, order, folds, name) => {
      const [before, shownBefore] = [this.selected, this.rows.shown];
      this.selected = this.rows.named(name);
      this.rows.fold(folds, this.selected);
      // Drawing rows anew would drop the text that the reader has selected in them.
      const isSame = `${shownBefore}` === `${this.rows.shown}` && this.drawnFor === text + folds;
      this.drawnFor = text + folds;
      if (!isSame) this.draw();
      if (this.selected !== before) this.scrollToSelection();
      this.markSelection();
      onChange(this);
    });
    let isPlaced = false;
    onRepaint(this.window, () => {
      this.draw();
      if (!isPlaced) this.scrollToSelection();
      isPlaced = true;
    });
  }

  key(property) {
    return `${this.table.id}.${property}`;
  }

  build() {
    const { table, columns, rows } = this;
    const nameWidth = this.nameWidth();
    const pictureColumn = (title) => [PICTURE_WIDTH, html("th", { class: "picture" }, title)];
    const titles = new Abbreviator(columns.map((column) => column.title));
    this.sortable = [{ title: table.subject, unit: "text", values: table.names }, ...columns];
    this.headings = this.sortable.map((column, at) => this.heading(column, at, titles));
    const layout = [
      this.states && pictureColumn("split"),
      ...columns.map((column, at) => [columnWidth(column), this.headings[at + 1]]),
      this.hasSparklines && pictureColumn("latency"),
    ].filter(Boolean);
    layout.forEach(([width, heading]) => (heading.style.width = `${width}px`));
    const figuresWidth = layout.reduce((sum, [width]) => sum + width, 0);
    const names = (this.headings[0].style.width = `min(${nameWidth}px, 58vw)`);
    this.width = nameWidth + figuresWidth;

    this.body = html("tbody", {
      onclick: (event) => this.click(event),
      ondblclick: (event) => event.target.closest(".toggle") || this.activate(),
    });
    const headings = html(
      "tr",
      {},
      this.headings[0],
      layout.map(([, heading]) => heading),
    );
    const attributes = {
      id: this.key("row"),
      role: rows.isTree ? "treegrid" : "grid",
      "aria-label": table.title || table.subject,
      tabindex: 0,
      style: `--least: calc(${figuresWidth}px + ${names})`,
      onkeydown: onKeys(this.keys()),
      onarrive: () => {
        this.scrollToSelection();
        this.body.querySelector("[aria-selected=true] th")?.scrollIntoView({ block: "nearest" });
      },
    };
    this.grid = html("table", attributes, html("thead", {}, headings), this.body);
    grids.set(this.grid, this);
    const style = `--most: ${(ROWS_IN_WINDOW + 1.5) * ROW_HEIGHT}px`;
    this.window = html("div", { class: "grid", style, onscroll: () => this.scrolled() }, this.grid);
    this.wholeName = html("p", { class: "whole-name" });
    this.node = html(
      "div",
      { class: "table", style: `max-width: ${Math.max(600, this.width * MOST_STRETCH)}px` },
      this.window,
      this.wholeName,
      legend(table, columns, this.states),
    );
  }

  /** Returns the pixels that a row's toggle, swatch and marks take beside its name. */
  trimmings(row) {
    const tags = this.table.tags[row]?.filter((tag) => tag in TAGS) ?? [];
    return tags.reduce((sum, tag) => sum + tag.length * 6.5 + 20, this.rows.isTree ? 52 : 34);
  }

  nameWidth() {
    const { count, depths } = this.rows;
    // Measuring is exact, but too slow for very many names.
    const measure = count < 1000 ? textWidth : (name) => name.length * 8;
    const widthOf = (name, row) => measure(name) + 16 * depths[row] + this.trimmings(row);
    return Math.ceil(clamp(greatest(this.table.names.map(widthOf)) + 2, 90, 440));
  }

  /** The headings are one stop for Tab, and the side arrows move among them. */
  heading(column, position, titles) {
    const { title, unit, look } = column;
    const orders = unit === "text" ? [title, `-${title}`] : [`-${title}`, title];
    const key = this.key("sort");
    const focus = (step) => () => this.headings[position + step]?.firstChild.focus();
    const attributes = {
      type: "button",
      title: [title, meaningOf(column)].filter(Boolean).join(": "),
      tabindex: position === 0 ? 0 : -1,
      onclick: () => update({ [key]: orders[orders.indexOf(state.get(key)) + 1] }),
      onkeydown: onKeys({ ArrowLeft: focus(-1), ArrowRight: focus(1) }),
    };
    const shown = look === "heat" ? titles.fit(title, columnWidth(column), true) : title;
    const kind = unit === "text" ? "text" : look;
    return html("th", { scope: "col", class: kind }, html("button", attributes, shown));
  }

  /** `order` is a column's title, after a "-" if it descends. */
  arrange(text, order) {
    const sorted = this.sortable.find(({ title }) => title && [title, `-${title}`].includes(order));
    const isDescending = sorted?.title !== order;
    this.headings.forEach((heading, at) => {
      const direction = isDescending ? "descending" : "ascending";
      heading.setAttribute("aria-sort", this.sortable[at] === sorted ? direction : "none");
    });
    this.rows.sort(sorted?.values, isDescending);
    this.rows.search(text);
    this.top = 0;
  }

  keys() {
    const hasChildren = () => this.rows.children[this.selected];
    const isOpen = () => hasChildren() && this.rows.open[this.selected];
    const moves = {
      ArrowDown: () => this.moveBy(1),
      ArrowUp: () => this.moveBy(-1),
      PageDown: () => this.moveBy(ROWS_IN_WINDOW),
      PageUp: () => this.moveBy(-ROWS_IN_WINDOW),
      Home: () => this.moveBy(-Infinity),
      End: () => this.moveBy(Infinity),
      Enter: () => this.activate(),
    };
    // A flat table leaves the side arrows to scroll it.
    const folds = {
      ArrowRight: () => (isOpen() ? this.moveBy(1) : this.select(this.selected, hasChildren())),
      ArrowLeft: () =>
        isOpen()
          ? this.select(this.selected, true)
          : this.select(this.table.parents[this.selected]),
    };
    return this.rows.isTree ? { ...moves, ...folds } : moves;
  }

  click({ target }) {
    const row = target.closest("tr")?.dataset.row;
    if (row && !target.closest("a")) this.select(Number(row), target.closest(".toggle"));
  }

  activate() {
    if (this.selected == null) return;
    if (this.onActivate) this.onActivate(this.selected);
    else goTo(thingIn(this.table, this.selected));
  }

  moveBy(rows) {
    const { shown } = this.rows;
    this.select(shown[clamp(shown.indexOf(this.selected) + rows, 0, shown.length - 1)]);
    this.grid.dispatchEvent(new Event("arrive"));
  }

  /** Returns the changes of the state that select a row, and perhaps fold or unfold it. */
  selecting(row, toggles) {
    const folds = this.rows.folds(toggles ? row : null);
    return { [this.key("row")]: rowNames(this.table)[row], [this.key("open")]: folds };
  }

  select(row, toggles) {
    if (row != null) update({ ...this.selecting(row, toggles), ...this.alongWith?.(row) }, true);
  }

  scrollToSelection() {
    const top = this.rows.shown.indexOf(this.selected) * ROW_HEIGHT;
    const room = this.window.clientHeight - 2 * ROW_HEIGHT - 2;
    if (top < 0 || room < 0) return;
    this.window.scrollTop = clamp(this.window.scrollTop, top - room, top);
    this.scrolled();
  }

  /** On paper the window does not scroll, and the place in it is kept for afterwards. */
  scrolled() {
    if (isPrinting) return;
    this.top = this.window.scrollTop;
    if (Math.abs(this.top - this.drawnAt) > (SPARE_ROWS / 2) * ROW_HEIGHT) this.draw();
  }

  draw() {
    // A tree that is too long for paper keeps its folds, or its first branch would push out the rest.
    const all = isPrinting && this.rows.list();
    this.isUnfolded = all && all.length <= MOST_PRINTED_ROWS;
    const shown = this.isUnfolded ? all : this.rows.shown;
    const first = clamp(Math.floor(this.top / ROW_HEIGHT), 0, shown.length - ROWS_IN_WINDOW);
    const from = isPrinting ? 0 : Math.max(0, first - SPARE_ROWS);
    const most = isPrinting ? MOST_PRINTED_ROWS : first + ROWS_IN_WINDOW + SPARE_ROWS;
    const to = Math.min(shown.length, most);
    const spacer = (rows) =>
      rows > 0 && html("tr", { "aria-hidden": true, style: `height: ${rows * ROW_HEIGHT}px` });
    const note = `${units.count(all.length - to)} more rows are not printed. Search, or use Copy.`;
    const rest = isPrinting
      ? to < all.length && html("tr", {}, html("td", { class: "text", colspan: 99 }, note))
      : spacer(shown.length - to);
    const room = this.headings[0].clientWidth || this.width;
    const lines = shown.slice(from, to).map((row, at) => this.line(row, from + at, room));
    refill(this.body, spacer(from), lines, rest);
    this.grid.style.zoom = "";
    if (isPrinting) this.grid.style.zoom = Math.min(1, PAPER_WIDTH / this.grid.offsetWidth);
    else this.window.scrollTop = this.top;
    this.drawnAt = this.top;
    this.grid.setAttribute("aria-rowcount", shown.length + 1);
    this.markSelection();
  }

  /**
   * Tab reaches the links of the selected row alone. Fingers and keys cannot point at a row for its
   * whole name and its section's description, so those are written under the table.
   */
  markSelection() {
    this.grid.removeAttribute("aria-activedescendant");
    refill(this.wholeName);
    for (const line of this.body.querySelectorAll("tr[id]")) {
      const isSelected = line.dataset.row === `${this.selected}`;
      line.setAttribute("aria-selected", isSelected);
      line.querySelectorAll("a").forEach((link) => (link.tabIndex = isSelected ? 0 : -1));
      if (!isSelected) continue;
      this.grid.setAttribute("aria-activedescendant", line.id);
      const { title } = line.firstChild;
      if (title !== line.querySelector(".name").textContent) refill(this.wholeName, title);
    }
  }

  /** `room` is the width of the column of names, of which indenting takes a third at most. */
  line(row, position, room) {
    const { table, rows } = this;
    const [name, section] = [table.names[row], table.sections[row]];
    const indent = rows.depths[row] * Math.min(16, room / 3 / rows.levels);
    const shown = isPrinting
      ? name
      : this.names.fit(name, room - indent - this.trimmings(row), true);
    const label = html(
      "th",
      {
        scope: "row",
        title: [name, sections[section]?.description].filter(Boolean).join("\n"),
        style: `padding-left: ${8 + indent}px`,
      },
      rows.isTree && html("span", { class: rows.children[row] ? "toggle" : "leaf" }),
      swatch(section),
      link(
        thingIn(table, row),
        html(rows.matches?.[row] ? "mark" : "span", { class: "name" }, shown),
      ),
      table.tags[row]?.map((tag) => tag in TAGS && [" ", tagBadge(tag)]),
    );
    const distribution = table.distributions[row];
    return html(
      "tr",
      {
        id: this.key(row),
        "data-row": row,
        class: rows.has(row, "other") ? "other" : null,
        "aria-rowindex": position + 2,
        "aria-level": rows.isTree ? rows.depths[row] + 1 : null,
        "aria-expanded": rows.children[row] ? Boolean(this.isUnfolded || rows.open[row]) : null,
      },
      label,
      this.states && html("td", { class: "picture" }, splitBar(this.states, row)),
      this.columns.map((column) => cell(column, row, section, this.hottest)),
      this.hasSparklines &&
        html("td", { class: "picture" }, distribution && sparkline(distribution, section)),
    );
  }
}

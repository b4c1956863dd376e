// A sortable table or tree that makes elements only for the rows near its window.

const ROW_HEIGHT = 28;
const ROWS_IN_WINDOW = 18;
const SPARE_ROWS = 20;
const DEEPEST_INDENT = 24;
/** Any wider, and the eye loses the row between a name and its figures. */
const MOST_STRETCH = 1.75;

let gridsMade = 0;

class Grid {
  /** `onSelect` and `onActivate` are given a row's number. */
  constructor(table, { onSelect = () => {}, onActivate } = {}) {
    Object.assign(this, { table, onSelect, id: `grid-${gridsMade++}`, rows: new Rows(table) });
    this.activate = onActivate ?? ((row) => this.toggle(row));
    this.hasSparklines = Object.keys(table.distributions).length > 0;
    const shaded = table.columns.filter((column) => column.look === "heat");
    this.hottest = greatest(shaded.map((column) => greatest(Object.values(column.values))));

    const widths = table.columns.map(columnWidth).concat(this.hasSparklines ? [116] : []);
    const nameWidth = this.nameWidth();
    this.width = widths.reduce((sum, width) => sum + width, nameWidth);
    this.headings = [
      { title: table.subject, unit: "text", values: table.names },
      ...table.columns,
    ].map((column, at) => this.heading(column, at));
    this.body = html("tbody", {
      onclick: (event) => this.click(event),
      ondblclick: (event) => event.target.closest(".toggle") || this.activate(this.selected),
    });
    const names = `min(${nameWidth}px, 48vw)`;
    const fixed = (width) => html("col", { style: `width: ${width}px` });
    this.grid = html(
      "table",
      {
        role: this.rows.isTree ? "treegrid" : "grid",
        "aria-label": table.title || table.subject,
        tabindex: 0,
        style: `min-width: calc(${this.width - nameWidth}px + ${names})`,
        onkeydown: onKeys(this.keys()),
        onfocus: () =>
          this.selected == null && this.grid.matches(":focus-visible") && this.moveBy(1),
      },
      html("colgroup", {}, html("col", { style: `width: ${names}` }), widths.map(fixed)),
      html(
        "thead",
        {},
        html(
          "tr",
          {},
          this.headings,
          this.hasSparklines && html("th", { class: "text" }, html("span", {}, "latency")),
        ),
      ),
      this.body,
    );
    const style = `max-height: ${(ROWS_IN_WINDOW + 1.5) * ROW_HEIGHT}px`;
    this.window = html("div", { class: "grid", style, onscroll: () => this.scrolled() }, this.grid);
    const tags = Object.keys(TAGS).filter((tag) =>
      Object.values(table.tags).some((of) => of?.includes(tag)),
    );
    const legend = tags.map((tag) => html("li", {}, tagBadge(tag), " ", TAGS[tag]));
    this.node = html(
      "div",
      {},
      this.window,
      legend.length > 0 && html("ul", { class: "legend" }, legend),
    );
    this.draw();
  }

  nameWidth() {
    const { names, tags } = this.table;
    const widthOf = (name, row) =>
      name.length * CHARACTER_WIDTH +
      16 * this.rows.depths[row] +
      (tags[row]?.reduce((sum, tag) => sum + tag.length * 6 + 18, 0) ?? 0);
    return Math.round(clamp(greatest(names.map(widthOf)) + (this.rows.isTree ? 64 : 46), 60, 380));
  }

  /** The headings are one stop for Tab, and the side arrows move among them. */
  heading(column, position) {
    const onclick = () => {
      const [first, second] =
        column.unit === "text" ? ["ascending", "descending"] : ["descending", "ascending"];
      const order = { none: first, [first]: second, [second]: "none" }[
        cell.getAttribute("aria-sort")
      ];
      this.headings.forEach((heading) =>
        heading.setAttribute("aria-sort", heading === cell ? order : "none"),
      );
      this.rows.sort(order === "none" ? null : column.values, order === "descending");
      this.drawFromTop();
    };
    const focus = (step) => () => this.headings[position + step]?.firstChild.focus();
    const onkeydown = onKeys({ ArrowLeft: focus(-1), ArrowRight: focus(1) });
    const button = html(
      "button",
      {
        type: "button",
        title: `Sort by ${column.title}`,
        tabindex: position === 0 ? 0 : -1,
        onclick,
        onkeydown,
      },
      column.title,
    );
    const kind = column.look === "heat" ? "heat" : column.unit === "text" ? "text" : null;
    const cell = html("th", { scope: "col", class: kind, "aria-sort": "none" }, button);
    return cell;
  }

  keys() {
    const isOpen = () => this.rows.children[this.selected] && this.rows.open[this.selected];
    const moves = {
      ArrowDown: () => this.moveBy(1),
      ArrowUp: () => this.moveBy(-1),
      PageDown: () => this.moveBy(ROWS_IN_WINDOW),
      PageUp: () => this.moveBy(-ROWS_IN_WINDOW),
      Home: () => this.moveBy(-Infinity),
      End: () => this.moveBy(Infinity),
      Enter: () => this.activate(this.selected),
    };
    // A flat table leaves the side arrows to scroll it.
    const folds = {
      ArrowRight: () => (isOpen() ? this.moveBy(1) : this.toggle(this.selected)),
      ArrowLeft: () =>
        isOpen() ? this.toggle(this.selected) : this.select(this.table.parents[this.selected]),
    };
    return this.rows.isTree ? { ...moves, ...folds } : moves;
  }

  click(event) {
    const row = event.target.closest("tr[id]")?.id.split("-").pop();
    if (row == null) return;
    if (event.target.closest(".toggle")) this.toggle(Number(row));
    this.select(Number(row));
  }

  toggle(row) {
    if (!this.rows.children[row]) return;
    this.rows.setOpen(row, !this.rows.open[row]);
    this.draw();
  }

  moveBy(rows) {
    const { shown } = this.rows;
    this.select(shown[clamp(shown.indexOf(this.selected) + rows, 0, shown.length - 1)]);
  }

  /** Marks a row, and scrolls the table until it shows. */
  select(row) {
    if (row == null) return;
    this.selected = row;
    const top = this.rows.shown.indexOf(row) * ROW_HEIGHT;
    const room = this.window.clientHeight - 2 * ROW_HEIGHT - 2;
    if (top >= 0 && room >= 0)
      this.window.scrollTop = clamp(this.window.scrollTop, top - room, top);
    this.scrolled();
    this.markSelection();
    this.onSelect(row);
  }

  reveal(row) {
    this.rows.reveal(row);
    this.draw();
    this.select(row);
  }

  /** Returns how many rows match. */
  search(text) {
    this.rows.search(text);
    this.drawFromTop();
    return this.rows.matches?.reduce((sum, match) => sum + match, 0);
  }

  drawFromTop() {
    this.window.scrollTop = 0;
    this.draw();
  }

  firstInWindow() {
    const first = Math.floor(this.window.scrollTop / ROW_HEIGHT);
    return clamp(first, 0, this.rows.shown.length - ROWS_IN_WINDOW);
  }

  scrolled() {
    if (Math.abs(this.firstInWindow() - this.drawnAt) > SPARE_ROWS / 2) this.draw();
  }

  draw() {
    const { shown } = this.rows;
    this.drawnAt = this.firstInWindow();
    const from = Math.max(0, this.drawnAt - SPARE_ROWS);
    const to = Math.min(shown.length, this.drawnAt + ROWS_IN_WINDOW + SPARE_ROWS);
    const spacer = (rows) =>
      html("tr", { "aria-hidden": true, style: `height: ${rows * ROW_HEIGHT}px` });
    const lines = shown.slice(from, to).map((row, at) => this.line(row, from + at));
    this.body.replaceChildren(spacer(from), ...lines, spacer(shown.length - to));
    this.grid.setAttribute("aria-rowcount", shown.length + 1);
    this.markSelection();
  }

  markSelection() {
    const id = `${this.id}-${this.selected}`;
    this.grid.removeAttribute("aria-activedescendant");
    for (const line of this.body.querySelectorAll("tr[id]")) {
      line.setAttribute("aria-selected", line.id === id);
      if (line.id === id) this.grid.setAttribute("aria-activedescendant", id);
    }
  }

  line(row, position) {
    const { table, rows } = this;
    const [name, section, distribution] = [
      table.names[row],
      table.sections[row],
      table.distributions[row],
    ];
    const label = html(
      "div",
      {
        class: "label",
        style: `padding-left: ${Math.min(rows.depths[row], DEEPEST_INDENT) * 16}px`,
      },
      rows.isTree && html("span", { class: rows.children[row] ? "toggle" : "leaf" }),
      swatch(section),
      html(rows.matches?.[row] ? "mark" : "span", { class: "name" }, name),
      table.tags[row]?.map(tagBadge),
    );
    const title = [name, sections[section]?.description].filter(Boolean).join("\n");
    return html(
      "tr",
      {
        id: `${this.id}-${row}`,
        class: rows.has(row, "other") ? "other" : null,
        "aria-rowindex": position + 2,
        "aria-level": rows.isTree ? rows.depths[row] + 1 : null,
        "aria-expanded": rows.children[row] ? Boolean(rows.open[row]) : null,
      },
      html("th", { scope: "row", title }, label),
      table.columns.map((column) => this.cell(column, row)),
      this.hasSparklines &&
        html("td", { class: "text" }, distribution && sparkline(distribution, section)),
    );
  }

  cell(column, row) {
    const [value, text] = [column.values[row], cellText(column, row)];
    if (value == null) return html("td");
    if (column.unit === "text") return html("td", { class: "text", title: text }, text);
    if (column.look === "heat") {
      const heat = value / this.hottest;
      return html("td", { class: "heat", style: `--heat: ${heat * 100}%` }, text);
    }
    if (column.look === "bar") {
      const section = this.table.sections[row];
      const style = `width: ${Math.min(value, 1) * 100}%; background: ${color(section)}`;
      return html(
        "td",
        { class: "bar" },
        html("span", { class: "track" }, html("span", { style })),
        text,
      );
    }
    return html("td", {}, text);
  }
}

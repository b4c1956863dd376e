// Makes elements. Strings only ever become text nodes or the values of attributes.

const COLORS = 12;

/** The sections of the report that is showing. */
let sections = [];

/** Sets attributes, and listeners for functions. Null and false stand for nothing. */
function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name.slice("on".length), value);
    else if (value != null) node.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) {
    if (child != null && child !== false) node.append(child);
  }
  return node;
}

function refill(node, ...children) {
  node.replaceChildren();
  return fill(node, {}, children);
}

function html(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

function button(title, onclick) {
  return html("button", { type: "button", onclick }, title);
}

function list(className, items) {
  const lines = items.map((item) => html("li", {}, item));
  return lines.length > 0 && html("ul", { class: className }, lines);
}

function clamp(value, least, most) {
  return Math.max(least, Math.min(most, value));
}

function greatest(values) {
  return values.reduce((most, value) => Math.max(most, value ?? 0), 0);
}

/** Returns the CSS variable that holds a section's colour. */
function colorName(section) {
  return sections[section] ? `--color-${sections[section].rank % COLORS}` : "--neutral";
}

function color(section) {
  return `var(${colorName(section)})`;
}

function swatch(section, paint = section != null && color(section)) {
  return paint && html("span", { class: "swatch", style: `background: ${paint}` });
}

function caption(title, note, ...controls) {
  const heading = title ? html("h3", {}, title) : null;
  const words = html("div", { class: "words" }, heading, html("span", {}, note));
  return html("div", { class: "caption" }, words, controls);
}

/** Runs the action that `actions` has for a key. The browser's own shortcuts are left alone. */
function onKeys(actions) {
  return (event) => {
    const action = actions[event.key];
    if (!action || event.target !== event.currentTarget) return;
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    action();
  };
}

const tooltip = {
  node: document.getElementById("tooltip"),

  /** Shows a name, its section's description and some [name, figure] facts near a place in the window. */
  show(x, y, { name, section, facts }) {
    const description = sections[section]?.description;
    const figures = facts.map(([name, figure]) => [html("dt", {}, name), html("dd", {}, figure)]);
    refill(
      this.node,
      html("strong", {}, swatch(section), name),
      description && html("p", {}, description),
      html("dl", {}, figures),
    );
    const { offsetWidth: width, offsetHeight: height } = this.node;
    const page = document.documentElement;
    const left = clamp(x + 14, 4, page.clientWidth - width - 4);
    const top = y + 18 + height < page.clientHeight ? y + 18 : Math.max(4, y - height - 18);
    this.node.style.translate = `${left + scrollX}px ${top + scrollY}px`;
  },

  hide() {
    tooltip.node.replaceChildren();
  },
};

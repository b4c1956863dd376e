// Making elements. Strings only ever become text nodes or the values of attributes.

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

function html(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

function clamp(value, least, most) {
  return Math.max(least, Math.min(most, value));
}

function greatest(values) {
  return values.reduce((most, value) => Math.max(most, value ?? 0), 0);
}

/** The CSS variable that holds a section's colour. */
function colorName(section) {
  return section == null ? "--neutral" : `--color-${sections[section].rank % COLORS}`;
}

function color(section) {
  return `var(${colorName(section)})`;
}

function swatch(section) {
  return (
    section != null && html("span", { class: "swatch", style: `background: ${color(section)}` })
  );
}

function caption(title, note, ...controls) {
  const words = html(
    "div",
    { class: "words" },
    title && html("h3", {}, title),
    html("span", {}, note),
  );
  return html("div", { class: "caption" }, words, controls);
}

function searchBox(label, onSearch) {
  const input = html("input", {
    type: "search",
    placeholder: label,
    "aria-label": label,
    spellcheck: "false",
    oninput: () => onSearch(input.value),
  });
  return input;
}

/** Buttons for a few choices and a menu for many. The first one starts as chosen. */
function chooser(label, titles, onChoose) {
  if (titles.length > 6) {
    const onchange = (event) => onChoose(event.target.selectedIndex);
    const options = titles.map((title) => html("option", {}, title));
    return html("select", { "aria-label": label, onchange }, options);
  }
  const buttons = titles.map((title, choice) => {
    const onclick = () => {
      buttons.forEach((button, at) => button.setAttribute("aria-pressed", at === choice));
      onChoose(choice);
    };
    return html("button", { type: "button", "aria-pressed": choice === 0, onclick }, title);
  });
  return html("div", { class: "chooser", role: "group", "aria-label": label }, buttons);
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

/** Calls `draw` whenever `node` gets another width, and once it has one. */
function onWidth(node, draw) {
  let drawnAt = 0;
  new ResizeObserver(() => {
    if (node.clientWidth === drawnAt) return;
    drawnAt = node.clientWidth;
    requestAnimationFrame(() => node.clientWidth > 0 && draw());
  }).observe(node);
}

const tooltip = {
  node: document.getElementById("tooltip"),

  /** Shows a name, its [name, figure] facts and its section's description near a place in the window. */
  show(x, y, { name, section, facts }) {
    const description = sections[section]?.description;
    const figures = facts.map(([name, figure]) => [html("dt", {}, name), html("dd", {}, figure)]);
    this.hide();
    fill(this.node, {}, [
      html("strong", {}, swatch(section), name),
      description && html("p", {}, description),
      html("dl", {}, figures),
    ]);
    const { offsetWidth: width, offsetHeight: height } = this.node;
    const page = document.documentElement;
    const left = clamp(x + 14, 4, page.clientWidth - width - 4);
    const top = y + 18 + height < page.clientHeight ? y + 18 : Math.max(4, y - height - 18);
    this.node.style.translate = `${left + scrollX}px ${top + scrollY}px`;
  },

  hide() {
    this.node.replaceChildren();
  },
};

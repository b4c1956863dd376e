// Builds the controls that show and change one key of the state.

/** With more choices than this, or longer titles in all, a menu takes the place of buttons. */
const MOST_BUTTONS = 6;
const MOST_BUTTON_LETTERS = 100;

function searchBox(key, label) {
  const input = html("input", {
    type: "search",
    placeholder: label,
    "aria-label": label,
    spellcheck: "false",
    oninput: () => update({ [key]: input.value, [key.replace("find", "open")]: "" }, true),
    onkeydown: onKeys({ Escape: () => update({ [key]: "" }, true) }),
  });
  watch(input, [key], (text) => input.value === text || (input.value = text));
  return input;
}

/** Returns changes that forget the zoom and the folds of a part, which only fit one of its views. */
function forgetLayout(part, properties = /\.(zoom|open)$/) {
  const isStale = (key) => properties.test(key) && (part === "window" || partOf(key) === part);
  return Object.fromEntries([...state.keys()].filter(isStale).map((key) => [key, ""]));
}

/**
 * Lets the reader choose one of `titles`, and calls `show` with its position. The first is the
 * default. `stale` matches the other keys of the part that a new choice makes void.
 */
function chooser(key, label, titles, show, stale) {
  const choose = (choice) =>
    update({ [key]: choice > 0 && titles[choice], ...forgetLayout(partOf(key), stale) });
  const isMenu = titles.length > MOST_BUTTONS || titles.join().length > MOST_BUTTON_LETTERS;
  const choices = titles.map((title, choice) =>
    isMenu ? html("option", {}, title) : button(title, () => choose(choice)),
  );
  const kind = isMenu
    ? { onchange: () => choose(node.selectedIndex) }
    : { class: "chooser", role: "group", tabindex: -1 };
  const onarrive = () => node.scrollIntoView();
  const node = html(isMenu ? "select" : "div", { id: key, "aria-label": label, onarrive, ...kind });
  let shown;
  watch(refill(node, choices), [key], (title) => {
    const chosen = Math.max(0, titles.indexOf(title));
    if (isMenu) node.selectedIndex = chosen;
    else choices.forEach((choice, at) => choice.setAttribute("aria-pressed", at === chosen));
    if (chosen !== shown) show((shown = chosen));
  });
  return node;
}

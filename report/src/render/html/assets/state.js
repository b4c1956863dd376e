// Holds everything that the reader has chosen, and keeps it in the address after the `#`.
//
// A control never changes the page itself. It calls `update`, and whatever watches those keys is
// drawn again. A reload, a shared link and the Back button therefore show just what a click did.
// A key is `window`, or the id of a part or table and a property, as in `tree.find`. The key `at`
// names the place that the reader is looking at.

/** Browsers refuse addresses that are written much more often than this, in milliseconds. */
const ADDRESS_PAUSE = 100;

let state = new URLSearchParams(location.hash.slice(1));
const watchers = new Set();

/** These say whether the address lags behind the state, and where the last minor change was. */
let pendingWrite, lastMinorPart;

function partOf(key) {
  return key.match(/^[a-z]*/)[0];
}

/** Calls `draw` with the values of some keys: now, and whenever one changes while `node` is in the page. */
function watch(node, keys, draw) {
  let drawn;
  const check = () => {
    const values = keys.map((key) => state.get(key) ?? "");
    if (drawn?.every((value, at) => value === values[at])) return;
    drawn = values;
    draw(...values);
  };
  watchers.add({ node, check });
  check();
}

/** An outer block began to watch before those inside it, so it can replace them before they draw. */
function redraw() {
  tooltip.hide();
  for (const watcher of [...watchers]) {
    if (watcher.node.isConnected) watcher.check();
    else watchers.delete(watcher);
  }
}

/** Returns the state after some changes. An empty value removes its key, and the first key is the place. */
function stateWith(changes) {
  const changed = new URLSearchParams(state);
  for (const [key, value] of Object.entries({ at: Object.keys(changes)[0], ...changes })) {
    if (value) changed.set(key, value);
    else changed.delete(key);
  }
  return changed;
}

function addressOf(state) {
  return `#${state}`.replaceAll("%2F", "/");
}

/** `method` is "pushState" or "replaceState". Where a browser refuses, the page works on without. */
function writeAddress(method = "replaceState") {
  clearTimeout(pendingWrite);
  pendingWrite = null;
  try {
    history[method]("known", "", location.href.split("#")[0] + addressOf(state));
  } catch {}
}

/** Makes some changes. Minor ones in a row, such as typing or dragging, are one step for Back. */
function update(changes, isMinor) {
  const changed = stateWith(changes);
  if (`${changed}` === `${state}`) return;
  const minorPart = isMinor && partOf(changed.get("at"));
  const continues = minorPart && minorPart === lastMinorPart;
  if (pendingWrite && !continues) writeAddress();
  [state, lastMinorPart] = [changed, minorPart];
  if (continues) pendingWrite ??= setTimeout(() => writeAddress(), ADDRESS_PAUSE);
  else writeAddress("pushState");
  redraw();
}

/** Scrolls to the place that the state names, and moves the focus there. */
function arrive() {
  const at = state.get("at") ?? "";
  const [part, place] = [partOf(at), at].map((id) => document.getElementById(id));
  repaint();
  part?.scrollIntoView();
  place?.dispatchEvent(new Event("arrive"));
  (place ?? part)?.focus({ preventScroll: true });
}

function followAddress() {
  addEventListener("popstate", () => {
    clearTimeout(pendingWrite);
    pendingWrite = lastMinorPart = null;
    state = new URLSearchParams(location.hash.slice(1));
    redraw();
    // The browser puts back the scroll of an address that it has shown, but not of a pasted one.
    if (!history.state) arrive();
  });
}

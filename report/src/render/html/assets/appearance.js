// Follows what the page is drawn for: its width, its theme, and paper.

const root = document.documentElement;
const THEME_KEY = "phasetime-theme";

/** Paper gets every row, the light theme and one fixed width, which the style scales to the sheet. */
let isPrinting = false;

/** Calls `draw` once `node` has a width, and again for another width, another theme or paper. */
function onRepaint(node, draw) {
  let drawnAt = 0;
  const onrepaint = () => (drawnAt = node.clientWidth) > 0 && draw();
  const isResized = () => node.clientWidth !== drawnAt;
  // Drawing can change sizes, which a browser does not allow while it reports them.
  new ResizeObserver(() => requestAnimationFrame(() => isResized() && onrepaint())).observe(node);
  fill(node, { "data-painted": "", onrepaint }, []);
}

function repaint() {
  for (const node of document.querySelectorAll("[data-painted]")) {
    node.dispatchEvent(new Event("repaint"));
  }
}

/** Runs `use` on the browser's storage, which a sandboxed page may not touch. */
function withStorage(use) {
  try {
    return use(localStorage);
  } catch {
    return null;
  }
}

/** The theme is the system's until the reader picks the other one, which the browser remembers. */
function followTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)");
  const systemTheme = () => (system.matches ? "dark" : "light");
  const toggle = document.getElementById("theme");
  let chosen = withStorage((storage) => storage.getItem(THEME_KEY));
  const show = () => {
    root.dataset.theme = chosen || systemTheme();
    toggle.textContent = root.dataset.theme === "dark" ? "Light" : "Dark";
    toggle.setAttribute("aria-label", `${toggle.textContent} theme`);
    repaint();
  };
  system.addEventListener("change", show);
  toggle.addEventListener("click", () => {
    const theme = toggle.textContent.toLowerCase();
    chosen = theme === systemTheme() ? "" : theme;
    withStorage((storage) => storage.setItem(THEME_KEY, chosen));
    show();
  });
  show();
}

function followPrinting() {
  let scrolledTo;
  const show = (isForPaper) => {
    root.classList.toggle("paper", (isPrinting = isForPaper));
    repaint();
  };
  addEventListener("beforeprint", () => {
    if (!isPrinting) scrolledTo = scrollY;
    show(true);
  });
  addEventListener("afterprint", () => {
    show(false);
    scrollTo(0, scrolledTo);
  });
}

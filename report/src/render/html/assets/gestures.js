// Turns the mouse and fingers on a strip into picks, pans and zooms.

/** A press that wanders by more pixels than this is a drag, and no click. */
const CLICK_SLACK = 5;

/** Returns the listeners for a strip's canvas. */
function pointerListeners(strip) {
  const pointers = new Map();
  let began, hasMoved, isTouch;
  // One pointer has only a place. With two, their distance gives the scale as well.
  const grip = () => {
    const [one, other = one] = pointers.values();
    const x = (one.clientX + other.clientX) / 2 - strip.canvas.getBoundingClientRect().left;
    return { x, spread: Math.hypot(one.clientX - other.clientX, one.clientY - other.clientY) || 1 };
  };
  const begin = () => {
    began = pointers.size > 0 && { ...grip(), from: strip.from, scale: strip.scale };
  };
  const release = (event) => pointers.delete(event.pointerId) && begin();
  const drag = (event) => {
    pointers.set(event.pointerId, event);
    const { x, spread } = grip();
    hasMoved ||= pointers.size > 1 || Math.abs(x - began.x) > CLICK_SLACK;
    if (!hasMoved) return;
    const scale = (began.scale * spread) / began.spread;
    const from = began.from + began.x / began.scale - x / scale;
    strip.change(strip.showing([from, from + strip.window.clientWidth / scale]), true);
  };
  const describe = (event) => strip.describe(event.clientX, event.clientY, strip.boxAt(event));
  return {
    onpointerdown(event) {
      if (event.button !== 0) return;
      if (pointers.size === 0) hasMoved = false;
      isTouch = event.pointerType !== "mouse";
      pointers.set(event.pointerId, event);
      begin();
    },
    onpointermove: (event) => (pointers.has(event.pointerId) ? drag(event) : describe(event)),
    // Otherwise Chromium takes a quick drag for a fling, and spends the next tap on stopping that.
    ontouchmove: (event) => hasMoved && event.cancelable && event.preventDefault(),
    onpointerup: release,
    onpointercancel: release,
    onpointerleave(event) {
      release(event);
      tooltip.hide();
    },
    // A finger cannot hover, so its first tap on a box shows the figures and only its second opens it.
    onclick(event) {
      if (hasMoved) return;
      const box = strip.boxAt(event);
      const isPicked = box?.row === strip.picked?.row && box?.index === strip.picked?.index;
      if (!isTouch || isPicked) return strip.open(box);
      strip.pick(box);
      strip.describe(event.clientX, event.clientY, box);
    },
    // A plain wheel scrolls the page. A pinch on a touchpad arrives as a wheel with Ctrl.
    onwheel(event) {
      if (!(event.ctrlKey || event.metaKey) || !strip.source.zoomKey) return;
      event.preventDefault();
      const factor = Math.exp(-clamp(event.deltaY, -60, 60) / 100);
      strip.zoomBy(factor, strip.from + event.offsetX / strip.scale);
    },
  };
}

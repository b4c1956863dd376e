// Keeps names apart, where they repeat and where there is no room for all of their letters.

const ruler = html("canvas").getContext("2d");
ruler.font = `13px ${getComputedStyle(document.body).fontFamily}`;

function textWidth(text) {
  return ruler.measureText(text).width;
}

/** Returns a function that numbers each name which it has seen before, as those of a pool's threads. */
function numbering() {
  const counts = new Map();
  const numbered = (name) => {
    const count = counts.set(name, (counts.get(name) ?? 0) + 1).get(name);
    return count > 1 || !name ? numbered(`${name} #${count}`) : name;
  };
  return numbered;
}

/**
 * Shortens names without making two look alike. A fork is a place where a name parts from some of
 * the others. The letters at each fork stay, and the pieces between forks lose their middles.
 */
class Abbreviator {
  constructor(names) {
    this.names = names;
    this.known = new Map();
  }

  forksOf(name) {
    const sorted = (this.sorted ??= [...new Set(this.names)].sort());
    // For each name, this is how many letters it shares with the one before.
    this.shared ??= sorted.map((name, at) => {
      let length = 0;
      while (length < name.length && name[length] === sorted[at - 1]?.[length]) length++;
      return length;
    });
    const [forks, position] = [new Set([0]), sorted.indexOf(name)];
    for (const step of [-1, 1]) {
      let least = Infinity;
      for (let at = position + (step > 0); least > 0 && at in sorted; at += step) {
        if (this.shared[at] < least) forks.add((least = this.shared[at]));
      }
    }
    return [...forks].sort((a, b) => a - b);
  }

  /**
   * Returns as much of a name as fits in `room` pixels. Where even its forks do not, it is cut at
   * its end, and then gets a number of its own if it `mustDiffer`.
   */
  fit(name, room, mustDiffer) {
    if (textWidth(name) <= room) return name;
    if (!this.known.has(name)) this.known.set(name, this.forksOf(name));
    let [forks, number] = [this.known.get(name), ""];
    const cutTo = (most) => {
      const pieces = forks.map((fork, at) => {
        const letters = [...name.slice(fork, forks[at + 1])];
        // The start of a name says what it is, so it gets more room where there is some.
        const kept = at === 0 && most > 6 && forks.length > 1 ? 3 * most - 12 : most;
        const tail = at + 1 in forks ? Math.floor(most / 3) : 0;
        // A short piece between forks, such as one side of a shape, says too much to cut.
        const isCut = letters.length > kept + (forks.length > 1 ? 4 : 0);
        if (isCut) letters.splice(kept - tail - 1, letters.length - kept + 1, "…");
        return letters.join("");
      });
      return pieces.join("") + number;
    };
    let [low, high] = [3, Math.floor(room / 3)];
    if (forks.length > 1 && textWidth(cutTo(low)) > room) {
      forks = [0];
      if (mustDiffer) number = ` #${this.sorted.indexOf(name) + 1}`;
    }
    while (low < high) {
      const middle = (low + high + 1) >> 1;
      if (textWidth(cutTo(middle)) <= room) low = middle;
      else high = middle - 1;
    }
    return cutTo(low);
  }
}

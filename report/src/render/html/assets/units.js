// Writes figures as the text report does. A browser test holds these to the `units` module.

const PREFIXES = ["", "k", "M", "G", "T", "P", "E"];
const TIME_UNITS = [
  [1e-6, "us"],
  [1e-3, "ms"],
  [1, "s"],
  [60, "min"],
  [3600, "h"],
  [86400, "d"],
];
const YEAR = [365.25 * 86400, "y"];
const GROUPED = new Intl.NumberFormat("en-US");

/** An exact half goes to the even digit, as in Rust. `toFixed` alone would always round it up. */
function fixed(value, decimals) {
  const isHalfOverEven = (value * 2 ** (decimals + 1)) % 4 === 1;
  return (isHalfOverEven ? value - 1e-9 : value).toFixed(decimals);
}

function threeDigits(value) {
  return fixed(value, (value < 9.995) + (value < 99.95));
}

function withPrefix(value) {
  for (const prefix of PREFIXES) {
    if (value < 999.5) return [threeDigits(value), prefix];
    value /= 1000;
  }
  return [">999", "E"];
}

function quantity(value, unit) {
  const [digits, prefix] = withPrefix(value);
  return prefix ? `${digits} ${prefix}${unit}` : `${units.amount(value)} ${unit}`;
}

/** Writes a tick of a time axis that ends at `most`, with the digits that tell it from the next. */
function timeTick(ns, step, most) {
  const [size, unit] = TIME_UNITS.slice(0, 3).findLast(([size]) => most >= size * 1e9) ?? [
    1e-9,
    "ns",
  ];
  const decimals = Math.ceil(Math.log10((size * 1e9) / step) - 1e-9);
  return `${(ns / 1e9 / size).toFixed(Math.max(0, decimals))} ${unit}`;
}

const units = {
  text: (text) => text,
  time(ns) {
    if (ns < 999.5) return `${Math.round(ns)} ns`;
    const seconds = ns / 1e9;
    const [size, unit] = TIME_UNITS.find(([size]) => seconds / size < 999.5) ?? YEAR;
    return `${threeDigits(seconds / size)} ${unit}`;
  },
  count: (count) => (count < 1e9 ? GROUPED.format(count) : units.amount(count)),
  exact: (count) => GROUPED.format(count),
  amount(value) {
    if (value < 999.5 && Number.isInteger(value)) return String(value);
    return value < 0.005 ? "<0.01" : withPrefix(value).join("");
  },
  bytes: (bytes) => quantity(bytes, "B"),
  percent(share) {
    const percent = share * 100;
    if (percent > 0 && percent < 0.05) return "<0.1%";
    return percent < 9999.5 ? `${fixed(percent, percent < 99.95 ? 1 : 0)}%` : ">9999%";
  },
  margin: (share) => `±${units.percent(share)}`,
  times: (ratio) =>
    `${ratio >= 999.5 ? GROUPED.format(Math.round(ratio)) : withPrefix(ratio).join("")}x`,
  flopRate: (rate) => quantity(rate, "FLOP/s"),
  byteRate: (rate) => quantity(rate, "B/s"),
  rate: (rate) => `${units.amount(rate)}/s`,
};

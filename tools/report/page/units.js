// Numbers as people read them, and where an axis has its ticks.

const BYTE_UNITS = ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];
const grouped = new Intl.NumberFormat("en-US").format;
const counted = (count, noun) => `${grouped(count)} ${noun}${count === 1 ? "" : "s"}`;
const percent = (part, whole) => `${(whole ? 100 * part / whole : 0).toFixed(1)}%`;
const clamp = (value, least, most) => Math.max(least, Math.min(value, most));
const sumOf = (items, value) => items.reduce((sum, item) => sum + value(item), 0);
const mostOf = (items, value) => items.reduce((most, item) => Math.max(most, value(item)), 0);
const bytePower = bytes => Math.floor(Math.log2(Math.max(bytes, 1)) / 10);

// Halves round as in printf, so that the page agrees with the terminal.
const WITH_DECIMALS = [0, 1, 2].map(digits => new Intl.NumberFormat("en-US",
  {minimumFractionDigits: digits, maximumFractionDigits: digits, roundingMode: "halfEven", useGrouping: false}).format);

function humanBytes(bytes) {
  const power = bytePower(bytes), value = bytes / 1024 ** power;
  return `${WITH_DECIMALS[power === 0 || value >= 100 ? 0 : value >= 10 ? 1 : 2](value)} ${BYTE_UNITS[power]}`;
}

function humanCount(count) {
  let value = count, power = 0;
  for (; value >= 999.5; power++)
    value /= 1000;
  const decimals = (value < 9.995) + (value < 99.95);
  return power === 0 ? grouped(count) : `${WITH_DECIMALS[decimals](value)} ${"kMGTPE"[power - 1]}`;
}

const exactBytes = bytes => bytes < 1024 ? humanBytes(bytes) : `${humanBytes(bytes)} (${grouped(bytes)} B)`;

// Counted, not accumulated: past 2^53 adding a step may change nothing.
function multiplesWithin(step, {from, to}) {
  const first = Math.ceil(from / step);
  return Array.from({length: Math.floor(to / step) - first + 1}, (_, i) => (first + i) * step);
}

function decimalTicks(range, most) {
  const least = Math.max((range.to - range.from) / most, 1), decade = 10 ** Math.floor(Math.log10(least));
  return multiplesWithin(decade * ([1, 2, 5].find(factor => decade * factor >= least) ?? 10), range);
}

// Labels are exact, so a close view goes over to a smaller unit.
function addressTicks(range, most) {
  const step = 2 ** Math.ceil(Math.log2(Math.max((range.to - range.from) / most, 1)));
  const power = Math.min(bytePower(range.to), bytePower(step * 4));
  return multiplesWithin(step, range).map(address =>
    ({address, label: address ? `${grouped(address / 1024 ** power)} ${BYTE_UNITS[power]}` : "0"}));
}

// Values as text. Only decimals are rounded away, so every digit that is shown is true.

const formats = [];
function fixed(value, places) {
  formats[places] ??= new Intl.NumberFormat("en", { minimumFractionDigits: places, maximumFractionDigits: places });
  return formats[places].format(value).replace(/^-(?=[0.]*$)/, "");
}

const whole = (count) => fixed(count, 0);
const plural = (count, noun = "row") => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;
const placesFor = (size, digits) => (size > 0 ? digits - 1 - Math.floor(Math.log10(size)) : 0);

function percent(share) {
  if (share > 0 && share < 0.0005) return "<0.1%";
  return share < 1 - 1e-6 && share >= 0.9995 ? ">99.9%" : `${fixed(100 * share, 1)}%`;
}

// Write values alike, with enough digits to place them on their scale and to tell them apart.
function written(values, [low, high]) {
  const noise = 1e-12 * Math.max(-low, high);
  const sizes = values.map(Math.abs).filter((size) => size > noise);
  const width = Math.abs(values.at(-1) - values[0]);
  let places = Math.max(0, placesFor(high - low, 3));
  // A variable that is never negative may be skewed, and then its small values matter.
  if (low >= -noise && sizes.length) {
    places = Math.max(places, placesFor(Math.max(...sizes), 3), Math.min(placesFor(Math.min(...sizes), 2), places + 4));
  } else if (sizes.length) places = Math.max(places, Math.min(placesFor(Math.max(...sizes), 2), places + 1));
  if (width > 1e3 * noise) places = Math.max(places, Math.min(placesFor(width, 1), places + 2));
  if (places <= 9 && Math.max(...sizes) < 1e15) return values.map((value) => fixed(value, places));
  return values.map((value) => (Math.abs(value) > noise
    ? value.toExponential(Math.min(Math.max(placesFor(high - low, 3) - placesFor(Math.abs(value), 1), 2), 14)) : "0"));
}

const significant = (value) => written([value], [0, 100])[0]; // to three digits

// Write a round number, such as a tick or a bin's edge.
function rounded(value, step) {
  const exact = Math.abs(value) < step / 1e6 ? 0 : Number(value.toPrecision(14));
  return step < 1e-6 || Math.abs(exact) >= 1e15 ? String(exact) : fixed(exact, Math.max(0, placesFor(step * 1.001, 1)));
}

const COMPACT = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 15 });
const tickText = (value, step) => (step >= 1e4 && step < 1e14 ? COMPACT.format(Number(value.toPrecision(14))) : rounded(value, step));

function commonest(variable, entry) {
  const shares = part(variable.topShares, entry);
  return part(variable.top, entry).map((index, i) => [variable.categories[index], shares[i]])
    .filter(([, share], i) => i === 0 || share >= 0.005);
}

// Return an entry as phrases, within which a line should not break.
function phrases(variable, entry) {
  const { kind, scale } = variable;
  if (variable.lacking[entry] && entry >= counts.length) return ["no values"];
  if (kind === "number") return written([variable.lower[entry]], scale);
  if (kind === "interval") {
    const [lower, upper] = written([variable.lower[entry], variable.upper[entry]], scale);
    return lower.length + upper.length < 14 ? [`[${lower}, ${upper}]`] : [`[${lower},`, `${upper}]`];
  }
  if (kind === "histogram") {
    return [`mean ${written([variable.mean[entry]], scale)},`, `s.d. ${written([variable.deviation[entry]], scale)}`];
  }
  const found = commonest(variable, entry);
  if (kind === "category" && entry < counts.length) return [found[0][0]];
  return found.map(([name, share], i) => `${name} ${percent(share)}${i < found.length - 1 ? "," : ""}`);
}

const weightText = ({ weights }, unit) => (weights ?? []).map(({ values }) => significant(values[unit])).join(" / ");

const unbroken = (texts) => make("span", {}, ...texts.flatMap((text, i) =>
  [i ? " " : null, make("span", { class: text.length < 20 ? "whole" : null }, text)]));
const valueOf = (variable, entry) => unbroken(phrases(variable, entry));

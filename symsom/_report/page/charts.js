// A variable's entries as bars on a track, with an axis or a key.

const along = (value, [low, high]) => 100 * Math.min(Math.max((value - low) / (high - low), 0), 1);

function bar(start, stop, style, attributes = {}) {
  return make("i", { style: `left:${start}%;width:${stop - start}%;${style}`, ...attributes });
}

const track = (bars, tall) => make("span", { class: tall ? "track tall" : "track" }, ...bars);
const meter = (share, colour) => track([bar(0, 100 * share, `background:${colour}`)]);

// Lay [share, colour, tip] parts end to end.
function stack(parts) {
  let stop = 0;
  return track(parts.filter(([share]) => share > 0).map(([share, colour, tip]) =>
    bar(stop, (stop += 100 * share), `background:${colour}`, { "data-tip": tip })));
}

function span({ lower, upper, scale }, entry, style, attributes) {
  return bar(along(lower[entry], scale), along(upper[entry], scale), style, attributes);
}

function histogram({ bins, scale: [low, high] }, entry, colour, owner) {
  const shares = part(bins, entry);
  const [step, peak, last] = [(high - low) / shares.length, Math.max(...shares), shares.length - 1];
  const edge = (i) => rounded(low + i * step, step);
  return track(shares.map((share, i) => {
    const bin = i === 0 ? `below ${edge(1)}` : i === last ? `${edge(i)} or more` : `${edge(i)} to ${edge(i + 1)}`;
    return bar((100 * i) / shares.length, (100 * (i + 1)) / shares.length, `--fill:${colour};--height:${(100 * share) / peak}%`,
      { class: "bin", "data-tip": `${owner}\n${bin}: ${percent(share < 1e-7 ? 0 : share)}` });
  }), true);
}

// `owner` names the entry in tips. `beside` adds a line at the overall mean.
function glyph(variable, entry, colour, owner, beside = false) {
  if (variable.lacking[entry] && entry >= counts.length) return track([]);
  if (variable.bins) return histogram(variable, entry, colour, owner);
  if (variable.key) {
    return stack(part(variable.shares, entry).map((share, i) =>
      [share, categoryColour(i), `${owner}\n${variable.key[i]}: ${percent(share)}`]));
  }
  const tip = `${owner}\n${phrases(variable, entry).join(" ")}`;
  return track([span(variable, entry, `background:${colour}`, { class: "span", "data-tip": tip }),
    beside ? span(variable, OVERALL, "", { class: "span overall" }) : null]);
}

// Return an axis with round ticks, whose labels have about this many `letters` between them all.
function axis([low, high], letters = 28) {
  let [ticks, labels] = [[], []];
  const power = 10 ** Math.floor(Math.log10((high - low) / 6));
  for (const step of [1, 2, 5, 10, 20, 50, 100].map((factor) => factor * power)) {
    const first = Math.ceil(low / step - 1e-9);
    const found = range(Math.floor(high / step + 1e-9) - first + 1).map((i) => (first + i) * step);
    if (found.length < (ticks.length > 3 ? 1 : 2) && ticks.length) break;
    [ticks, labels] = [found, found.map((tick) => tickText(tick, step))];
    if ((step / (high - low)) * letters >= 1.3 * Math.max(...labels.map((label) => label.length)) + 1.5) break;
  }
  return make("span", { class: "axis", "aria-hidden": true }, ...ticks.flatMap((tick, i) => {
    const left = along(tick, [low, high]);
    const shift = left < 8 ? left / -0.16 : left > 92 ? (left - 84) / -0.16 : -50; // keep it within the ends
    return [make("i", { style: `left:calc(${left}% - ${left / 100}px)` }), make("span", { style: `left:${left}%;--shift:${shift}%` }, labels[i])];
  }));
}

// Return a variable's axis, or a key to those of its categories that can be seen in these entries.
function guide(variable, entries, letters) {
  if (!variable.key) return axis(variable.scale, letters);
  const shares = entries.map((entry) => part(variable.shares, entry));
  return make("span", { class: "key" }, ...variable.key.map((name, i) =>
    (shares.some((each) => each[i] >= 0.02) ? keyed(i, name) : null)));
}

// The report's behaviour. Users' text enters the page only as text nodes.

const $ = (id) => document.getElementById(id);

async function unpack(id) {
  const bytes = await fetch(`data:;base64,${$(id).textContent}`);
  return new Response(bytes.body.pipeThrough(new DecompressionStream("gzip"))).text();
}

function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

document.head.append(make("script", { text: await unpack("library") }));
const data = JSON.parse(await unpack("data"));
const { centres, corners, counts, rows, colours, variables } = data;

const MOST_MEMBERS = 2000;
const MOST_FOUND = 50;
const CONFIG = { displayModeBar: false, responsive: true };
const isMap = data.columns !== null;
const [unitWord, groupWord] = isMap ? ["Cell", "Supercluster"] : ["Cluster", "Cluster"];
const units = [...counts.keys()];
const whole = (n) => n.toLocaleString("en");
const plural = (n) => `${whole(n)} row${n === 1 ? "" : "s"}`;
const percent = (share) => `${(100 * share).toFixed(1)}%`;
const colourOf = (index) => colours.kinds[index % colours.kinds.length];
const swatch = (index) => make("i", { className: "swatch", style: `background:${colourOf(index)}` });
const chip = (index, text) => make("span", {}, swatch(index), text);
const figure = (...text) => make("td", { className: "number" }, ...text);
const line = (...cells) => make("tr", {}, ...cells.map((c) => (c.tagName === "TD" ? c : make("td", {}, c))));
const heads = (...names) => make("tr", {}, ...names.map((name) =>
  make("th", { className: ["Rows", "Share", "Weight"].includes(name) ? "number" : "" }, name)));
const fold = (text) => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();
const folded = rows.names.map(fold);
const cut = () => data.cuts[$("k").value - 1];

// Write a value to the precision that its layer's range calls for.
function written(value, { limits: [low, high] }) {
  const places = Math.max(0, 2 - Math.floor(Math.log10(high - low)));
  if (places > 8 || Math.abs(value) >= 1e15) return value.toPrecision(4);
  return value.toLocaleString("en", { minimumFractionDigits: places, maximumFractionDigits: places });
}

// Draw [start, stop, height] bars, in hundredths, on a track.
function track(bars, colour = () => colourOf(0)) {
  return make("span", { className: "track" }, ...bars.map(([start, stop, height], i) => make("i", {
    style: `left:${Math.min(start, 98)}%;width:${stop - start}%;height:${height}%;background:${colour(i)}`,
  })));
}

// The map

const layers = [];
let chosen = units.reduce((best, unit) => (counts[unit] > counts[best] ? unit : best));
let matches = [];

function offer(label, list) {
  const options = list.map((layer) => make("option", { value: layers.push(layer) - 1 },
    layer.part ? `${layer.name}: ${layer.part}` : layer.name));
  $("layer").append(make("optgroup", { label }, ...options));
}

function paths(shapes, style) {
  const along = (axis) => shapes.flatMap((points) => [...points.map((point) => point[axis]), null]);
  return { x: along(0), y: along(1), mode: "lines", hoverinfo: "skip", ...style };
}

function dots(cells, marker, style = { hoverinfo: "skip" }) {
  const along = (axis) => cells.map((unit) => centres[unit][axis]);
  return { x: along(0), y: along(1), mode: "markers", marker, ...style };
}

function outline(unit) {
  return [...corners, corners[0]].map(([x, y]) => [centres[unit][0] + x, centres[unit][1] + y]);
}

function drawMap() {
  const layer = layers[$("layer").value];
  const { groups, anchors } = cut();
  const values = layer.values ?? groups;
  const ramp = layer.kinds ? null : data.ramps[layer.ramp];
  const [low, high] = layer.limits ?? [];
  const shade = (value) => ramp[Math.round(Math.min(Math.max((value - low) / (high - low), 0), 1) * (ramp.length - 1))];
  const fills = new Map();
  values.forEach((value, unit) => {
    const fill = value === null ? colours.blank : ramp ? shade(value) : colourOf(value);
    (fills.get(fill) ?? fills.set(fill, []).get(fill)).push(outline(unit));
  });

  const [[left, top], [right, bottom]] = data.extent;
  const pitch = Math.min(($("map").clientWidth - 90) / (right - left), 540 / (bottom - top), 170);
  const seam = { color: "white", width: Math.min(pitch / 30, 1.5) };
  const borders = data.sides.filter(([a, b]) => groups[a] !== groups[b]).map((s) => [s.slice(2, 4), s.slice(4)]);
  const numbered = anchors.length > 1 && anchors.length <= 200 ? anchors : [];
  const tips = units.map((unit) => `${unitWord} ${unit}<br>${plural(counts[unit])}`
    + (ramp && layer !== data.layers[0] ? `<br><b>${written(values[unit], layer)}</b>` : ""));
  const key = ramp && {
    color: values, cmin: low, cmax: high, colorscale: ramp.map((c, i) => [i / (ramp.length - 1), c]),
    colorbar: { thickness: 12, outlinewidth: 0, len: 0.9 },
  };
  const axis = { visible: false, constrain: "domain" };
  Plotly.react("map", [
    ...[...fills].map(([fillcolor, shapes]) => paths(shapes, { fill: "toself", fillcolor, line: seam })),
    dots(units.filter((unit) => !counts[unit]),
      { symbol: "x", size: Math.min(pitch / 2.6, 11), color: "white", line: { color: "#555", width: 0.7 } }),
    paths(borders, { line: { color: "white", width: Math.min(pitch / 4, 5) } }),
    paths(borders, { line: { color: colours.ink, width: Math.min(pitch / 8, 2.5) } }),
    dots(numbered, { size: 21, color: "white", line: { color: colours.ink, width: 1 } },
      { mode: "markers+text", text: [...numbered.keys()], hoverinfo: "skip" }),
    paths([...new Set(matches.map((row) => rows.units[row]))].filter((unit) => unit >= 0).map(outline),
      { line: { color: "#ff5fa2", width: 2.5 } }),
    paths([outline(chosen)], { line: { color: "white", width: 7 } }),
    paths([outline(chosen)], { line: { color: "#d1124a", width: 3.5 } }),
    // The nearest of these unseen points to the pointer is the centre of the cell under it.
    dots(units, { size: 1, opacity: 0, ...key }, { text: tips, hoverinfo: "text" }),
  ], {
    height: Math.max(pitch * (bottom - top), 140) + 16, margin: { l: 4, r: ramp ? 86 : 4, t: 8, b: 8 },
    xaxis: { ...axis, range: [left - 0.06, right + 0.06] },
    yaxis: { ...axis, range: [bottom + 0.06, top - 0.06], scaleanchor: "x" },
    showlegend: false, hovermode: "closest", hoverdistance: -1, uirevision: 1,
    hoverlabel: { bgcolor: "white" }, font: { family: "system-ui, sans-serif", color: colours.ink },
  }, CONFIG);
  const hint = `${counts.includes(0) ? "✕ holds no rows. " : ""}Click to inspect, drag to zoom, double-click to zoom out.`;
  $("legend").replaceChildren(...(layer.kinds ?? []).map((name, i) => chip(i, name)),
    make("span", { className: "quiet" }, hint));
}

function showGroups() {
  const { groups, traits } = cut();
  const sizes = traits.map(() => 0);
  units.forEach((unit) => (sizes[groups[unit]] += counts[unit]));
  $("k-value").value = $("k").value + (+$("k").value === data.suggested ? " (suggested)" : "");
  $("groups").replaceChildren(heads("", "Rows", "Share", "Traits"), ...traits.map((text, group) =>
    line(figure(chip(group, group)), figure(whole(sizes[group])), figure(percent(sizes[group] / rows.total)), text.join(", "))));
}

// The chosen cell

function describe({ kind, planes, bounds, categories }) {
  const value = (plane) => written(plane.values[chosen], plane);
  if (kind === "interval") return `[${bounds.map((ends) => written(ends[chosen], planes[0])).join(", ")}]`;
  if (kind === "histogram") return `mean ${value(planes[0])}, s.d. ${value(planes[1])}`;
  if (kind === "category") return categories[planes[0].values[chosen]];
  if (kind === "number") return value(planes[0]);
  return planes.map((plane, i) => [plane.values[chosen], categories[i]]).sort(([a], [b]) => b - a).slice(0, 3)
    .filter(([share]) => share >= 0.005).map(([share, name]) => `${name} ${Math.round(100 * share)}%`).join(", ");
}

function glyph({ kind, bars: { [chosen]: bars }, categories }) {
  if (kind === "interval" || kind === "number") return track([[...bars, 100]]);
  const step = 100 / bars.length;
  return track(bars.map((height, i) => [i * step, (i + 1) * step, height]), categories ? colourOf : undefined);
}

function showUnit(sought) {
  const place = isMap ? [`row ${Math.floor(chosen / data.columns)}, column ${chosen % data.columns}`,
    `supercluster ${cut().groups[chosen]}`] : [];
  $("unit").textContent = `${unitWord} ${chosen}`;
  $("place").textContent = [plural(counts[chosen]), ...place].join(" · ");
  $("mix").replaceChildren(...(data.classes?.counts[chosen] ?? []).flatMap((count, i) =>
    (count ? [chip(i, `${data.classes.names[i]}: ${whole(count)}`)] : [])));
  $("prototype").replaceChildren(heads("Variable", "", "Value", "Weight"), ...variables.map((variable) =>
    line(variable.name, glyph(variable), describe(variable),
      figure(variable.weights.map(({ values }) => values[chosen].toPrecision(3)).join(" / ")))));

  const inside = [...rows.units.keys()].filter((row) => rows.units[row] === chosen);
  const listed = inside.filter((row, i) => i < MOST_MEMBERS || row === sought);
  $("members").replaceChildren(...listed.map((row) => make("li", { className: row === sought ? "sought" : "" },
    ...(rows.classes?.[row] >= 0 ? [swatch(rows.classes[row])] : []), rows.names[row])));
  $("members").scrollTop = ($("members").querySelector(".sought")?.offsetTop ?? 0) - $("members").offsetTop;
  $("members-note").textContent = !counts[chosen] ? "No row lies here."
    : listed.length < counts[chosen] ? `${whole(listed.length)} of ${plural(counts[chosen])} are listed.` : "";
}

function choose(unit, sought) {
  chosen = unit;
  drawMap();
  showUnit(sought);
}

function search() {
  const query = fold($("search").value.trim());
  matches = query ? [...folded.keys()].filter((row) => folded[row].includes(query)) : [];
  matches.sort((a, b) => folded[a].length - folded[b].length);
  $("found").replaceChildren(...matches.slice(0, MOST_FOUND).map((row) => {
    const unit = rows.units[row];
    return make("button", { onclick: () => choose(unit, row), disabled: unit < 0 }, make("span", {}, rows.names[row]),
      make("span", { className: "quiet" }, unit < 0 ? "an empty row" : `${unitWord} ${unit}`));
  }));
  const among = folded.length < rows.total ? ` among the ${whole(folded.length)} that this page lists` : "";
  $("found-note").textContent = query && `${plural(matches.length)} found${among}.`;
  drawMap();
}

// Set-up

document.title = $("title").textContent = data.title;
$("method").textContent = data.method;
$("facts").append(...data.facts.map(([value, name]) => make("div", {}, make("dt", {}, name), make("dd", {}, value))));
$("groups-title").textContent = `${groupWord}s`;
$("prototype-note").textContent = data.hiddenVariables
  ? `${whole(data.hiddenVariables)} less important variables are left out.` : "";
$("cut").hidden = !isMap;
Object.assign($("k"), { max: data.cuts.length, value: data.suggested });
offer("Overview", [...data.layers, { name: `${groupWord}s`, kinds: [] }]);
offer("Variables", variables.flatMap((variable) => variable.planes));
if (data.local) offer("Weights", variables.flatMap((variable) => variable.weights));
$("layer").value = data.classes ? data.layers.length - 1 : 0;

const ranked = [...variables].sort((a, b) => b.importance - a.importance);
$("importances").append(...ranked.map(({ name, importance, planes }) => Object.assign(
  line(name, track([[0, (100 * importance) / ranked[0].importance || 0, 100]]), figure(percent(importance))),
  { onclick: () => { $("layer").value = layers.indexOf(planes[0]); drawMap(); } })));
Plotly.newPlot("history", [{ y: data.history, line: { color: colourOf(0) } }], {
  margin: { l: 50, r: 10, t: 10, b: 24 }, xaxis: { zeroline: false }, yaxis: { rangemode: "tozero" },
  font: { family: "system-ui, sans-serif", color: colours.ink },
}, CONFIG);

showGroups();
choose(chosen);
$("map").on("plotly_click", ({ points }) => choose(points[0].pointNumber));
$("layer").onchange = window.onresize = drawMap;
$("k").oninput = () => { showGroups(); choose(chosen); };
$("search").oninput = search;
$("search").addEventListener("keydown", ({ key }) => {
  if (key === "Enter") $("found").firstChild?.click();
});

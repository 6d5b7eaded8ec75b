// The map: one path for each colour, under outlines that change without it.

// ColorBrewer's ramps, and matplotlib's viridis and cividis, by a few of their stops.
const RAMPS = {
  YlGnBu: ["#ffffd9", "#c7e9b4", "#41b6c4", "#225ea8", "#081d58"],
  YlOrBr: ["#ffffe5", "#fee391", "#fe9929", "#cc4c02", "#662506"],
  BuPu: ["#f7fcfd", "#bfd3e6", "#8c96c6", "#88419d", "#4d004b"],
  viridis: ["#440154", "#3b528b", "#21918c", "#5ec962", "#fde725"],
  cividis: ["#00224e", "#434e6c", "#7d7c78", "#bcae6c", "#fee838"],
};
const SHADES = 16; // from one stop to the next
const MAX_ZOOM = 16;
const layers = [];
let zoom = 1;

const centreOf = (cell) => [map.centres[2 * cell], map.centres[2 * cell + 1]];
const chosenLayer = () => layers[$("layer").value];
const at = (cell) => `M${map.centres[2 * cell].toFixed(3)} ${map.centres[2 * cell + 1].toFixed(3)}`;
const OUTLINE = map?.corners.map(([x, y], i, all) => (i ? `l${(x - all[i - 1][0]).toFixed(3)} ${(y - all[i - 1][1]).toFixed(3)}` : `m${x} ${y}`)).join("");
const shapes = (cells, shape = `${OUTLINE}z`) => cells.map((cell) => at(cell) + shape).join("");
const cellsWhere = (test) => range(counts.length).filter(test);

function stroke(id, d) {
  $(id).replaceChildren(...["halo", "line"].map((name) => makeSvg("path", { class: name, d })));
}

function colourOfCell({ values, hues, ramp, limits }, cell) {
  if (!values) return groupColour(state.cut.groups[cell]);
  if (Number.isNaN(values[cell])) return "var(--track)";
  if (hues) return categoryColour(hues[values[cell]]);
  const stops = RAMPS[ramp];
  const place = Math.round((along(values[cell], limits) / 100) * (stops.length - 1) * SHADES) / SHADES;
  return `color-mix(in srgb, ${stops[Math.floor(place)]}, ${stops[Math.ceil(place)]} ${100 * (place % 1)}%)`;
}

function paintMap() {
  const layer = chosenLayer();
  const fills = new Map();
  counts.forEach((_, cell) => {
    const colour = colourOfCell(layer, cell);
    (fills.get(colour) ?? fills.set(colour, []).get(colour)).push(cell);
  });
  $("tiles").replaceChildren(...[...fills].map(([colour, cells]) => makeSvg("path", { style: `fill:${colour}`, d: shapes(cells) })));
  const [empty, lacking] = [cellsWhere((cell) => !counts[cell]), cellsWhere((cell) => counts[cell] && layer.lacking?.[cell])];
  stroke("marks", shapes(empty, "m-.15 -.15l.3 .3m0 -.3l-.3 .3") + shapes(lacking, "m-.15 0a.15 .15 0 0 0 .3 0a.15 .15 0 0 0 -.3 0"));

  const keys = (layer.hues ?? []).flatMap((hue, i) => (hue in data.palettes.categories ? [keyed(hue, layer.categories[i])] : []));
  const ramp = layer.ramp && !layer.categories;
  const notes = [
    keys.length < layer.categories?.length && `${whole(layer.categories.length - keys.length)} more are grey`,
    ramp && layer.values.some((value) => value < layer.limits[0] || value > layer.limits[1]) && "A few extreme cells lie beyond this scale",
    empty.length && "× holds no rows",
    lacking.length && "○ no member has this variable",
  ];
  $("legend").replaceChildren(
    make("div", {}, ...(ramp ? [make("span", { class: "ramp", style: `background:linear-gradient(to right, ${RAMPS[layer.ramp]})` }), axis(layer.limits, 48)] : [])),
    make("p", { class: "key" }, ...keys, ...notes.filter(Boolean).map((note) => make("span", { class: "quiet" }, note))));
}

function drawGroupsOnMap() {
  const { groups, anchors } = state.cut;
  const [[left, top], [right, bottom]] = map.extent;
  const between = range(map.pairs.length / 2).filter((i) => groups[map.pairs[2 * i]] !== groups[map.pairs[2 * i + 1]]);
  stroke("borders", between.map((i) => `M${map.sides.subarray(4 * i, 4 * i + 4).join(" ")}`).join(""));
  $("anchors").replaceChildren(...anchors.map((cell, group) => {
    const [x, y] = centreOf(cell);
    const element = badge(group);
    Object.assign(element.style, { left: `${along(x, [left, right])}%`, top: `${along(y, [top, bottom])}%` });
    return element;
  }));
  if (!chosenLayer().values) paintMap();
}

const outlineChosen = () => stroke("chosen", shapes(state.cell === null ? [] : [state.cell]));
const outlineMatches = (found) => stroke("matches", shapes([...new Set(found.map((row) => rows.units[row]))].filter((cell) => cell >= 0)));

function cellAt({ clientX, clientY }) {
  const point = new DOMPoint(clientX, clientY).matrixTransform($("outlines").getScreenCTM().inverse());
  let [nearest, least] = [null, 0.51]; // squared: just beyond a corner
  for (let cell = 0; cell < counts.length; cell++) {
    const distance = (map.centres[2 * cell] - point.x) ** 2 + (map.centres[2 * cell + 1] - point.y) ** 2;
    if (distance < least) [nearest, least] = [cell, distance];
  }
  return nearest;
}

const layerText = ({ title, values, categories, limits }, cell) =>
  `${title}: ${categories?.[values[cell]] ?? written([values[cell]], limits)}`;

function cellTip(cell) {
  if (cell === null) return "";
  const { values, lacking } = chosenLayer();
  const lines = [`Group ${state.cut.groups[cell]}, cell ${cell}`, plural(counts[cell])];
  if (values && values !== map.layers[0].values && !Number.isNaN(values[cell])) lines.push(layerText(chosenLayer(), cell));
  return [...lines, ...(lacking?.[cell] ? ["Borrowed from other cells"] : [])].join("\n");
}

function sizeMap() {
  const [[left, top], [right, bottom]] = map.extent;
  const [width, height, view] = [right - left, bottom - top, $("map-view")];
  const pitch = Math.min(view.offsetWidth / width, (0.66 * innerHeight) / height, 110);
  const middle = [(view.scrollLeft + view.clientWidth / 2) / view.scrollWidth, (view.scrollTop + view.clientHeight / 2) / view.scrollHeight];
  view.style.cssText = `height:${Math.ceil(pitch * height)}px;overflow:${zoom > 1 ? "auto" : "hidden"}`;
  $("map").style.cssText = `width:${zoom * pitch * width}px;height:${zoom * pitch * height}px;--weight:${Math.min((zoom * pitch) / 28, 1.5)}`;
  view.scrollTo(middle[0] * view.scrollWidth - view.clientWidth / 2, middle[1] * view.scrollHeight - view.clientHeight / 2);
  $("zoom-out").setAttribute("aria-disabled", zoom === 1);
  $("zoom-in").setAttribute("aria-disabled", zoom === MAX_ZOOM);
}

function moveOnMap(event) {
  const [across, down] = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] }[event.key] ?? [];
  if (across === undefined || event.altKey) return;
  event.preventDefault();
  const from = state.cell ?? state.cut.anchors[state.group];
  const [column, to] = [(from % map.columns) + across, from + across + down * map.columns];
  const moves = state.cell !== null && column >= 0 && column < map.columns && to >= 0 && to < counts.length;
  choose({ cell: moves ? to : from });
  if (zoom > 1) $("chosen").scrollIntoView({ block: "nearest", inline: "nearest" });
}

function showLayer(layer) {
  $("layer").value = layers.indexOf(layer);
  paintMap();
  $("map-view").focus();
}

// Give a layer's categories the colours that they have elsewhere on the page.
function matchHues(layer, names = layer.categories) {
  const places = new Map(names?.map((name, i) => [name, i]));
  layer.hues = layer.categories?.map((name) => places.get(name) ?? -1);
}

function setUpMap() {
  for (const layer of [...map.layers, ...map.predictions]) {
    matchHues(layer, layer.categories?.some((name) => rows.classNames?.includes(name)) ? rows.classNames : undefined);
  }
  for (const { planes, key } of variables) planes.forEach((layer) => matchHues(layer, key));
  const offer = (label, found) => $("layer").append(make("optgroup", { label },
    ...found.map((layer) => make("option", { value: layers.push(layer) - 1 }, layer.title))));
  offer("Overview", [{ title: "Groups" }, ...map.layers, ...map.predictions]);
  offer("Variables", variables.flatMap(({ planes }) => planes));
  if (data.localWeights) offer("Weights", variables.flatMap(({ weights }) => weights));
  const [[left, top], [right, bottom]] = map.extent;
  for (const svg of $("map").querySelectorAll("svg")) svg.setAttribute("viewBox", [left, top, right - left, bottom - top].join(" "));
  $("layer").addEventListener("change", paintMap);
  $("map-view").addEventListener("keydown", moveOnMap);
  $("map").addEventListener("click", (event) => cellAt(event) !== null && choose({ cell: cellAt(event) }));
  for (const [id, factor] of [["zoom-in", 2], ["zoom-out", 0.5]]) {
    $(id).addEventListener("click", () => {
      zoom = Math.min(Math.max(zoom * factor, 1), MAX_ZOOM);
      sizeMap();
    });
  }
  // Only on a change of width: a phone's height changes as its toolbar hides.
  let width = 0;
  new ResizeObserver(() => {
    if (width !== document.body.clientWidth) requestAnimationFrame(sizeMap);
    width = document.body.clientWidth;
  }).observe(document.body);
  sizeMap();
}

// Small elements. Users' text enters the page only as text nodes and attribute values.

const $ = (id) => document.getElementById(id);

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value != null) element.setAttribute(name, value);
  }
  element.append(...children.filter((child) => child != null));
  return element;
}

const make = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);
const makeSvg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const link = (onclick, ...children) => make("button", { class: "link", onclick }, ...children);

const groupColour = (group) => data.palettes.groups[group % data.palettes.groups.length];
const categoryColour = (index) => data.palettes.categories[index] ?? "var(--neutral)";

// A group is always a numbered square, and a class or category a dot.
function badge(group) {
  const colour = groupColour(group);
  const [red, green, blue] = [1, 3, 5].map((at) => parseInt(colour.slice(at, at + 2), 16));
  const ink = 0.3 * red + 0.6 * green + 0.1 * blue > 104 ? "#000" : "#fff";
  return make("span", { class: "badge", style: `background:${colour};color:${ink}` }, group);
}

const keyed = (index, text) =>
  make("span", {}, make("i", { class: "swatch", style: `background:${categoryColour(index)}` }), text);

// A variable's name may break after its dots and underscores.
const named = ({ name, role }) => make("span", {}, ...name.split(/(?<=[._])/).flatMap((piece) => [piece, make("wbr")]),
  ...(role ? [" ", make("span", { class: "role" }, role)] : []));

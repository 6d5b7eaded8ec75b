// The report's data, and what the reader has chosen in it.

const ARRAYS = { uint8: Uint8Array, int32: Int32Array, float32: Float32Array, float64: Float64Array };

// Undo `_packed` in __init__.py.
async function unpack(letters) {
  const text = atob(letters);
  const packed = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) packed[i] = text.charCodeAt(i);
  const stream = new Response(packed).body.pipeThrough(new DecompressionStream("gzip"));
  const bytes = new Uint8Array(await new Response(stream).arrayBuffer());
  let end = bytes.indexOf(10) + 1;
  const revive = (value) => {
    if (value?.$array) return new ARRAYS[value.$array](bytes.slice(end, (end += value.bytes)).buffer);
    if (value && typeof value === "object" && typeof value[0] !== "string") {
      for (const key of Object.keys(value)) value[key] = revive(value[key]);
    }
    return value;
  };
  return revive(JSON.parse(new TextDecoder().decode(bytes.subarray(0, end))));
}

const data = await unpack(document.getElementById("data").textContent);
const { counts, cuts, map, rows } = data;
const variables = data.variables.filter((variable) => variable.kind); // those whose values are here
const GROUP = map ? "Group" : "Cluster";
const range = (length) => Array.from({ length }, (_, i) => i);

// A variable has an entry for each unit, then for each group of each cut, and then this one.
let OVERALL = counts.length;
for (const cut of cuts) {
  cut.firstEntry = OVERALL;
  cut.sizes = cut.traits.map(() => 0);
  counts.forEach((count, unit) => (cut.sizes[cut.groups[unit]] += count));
  OVERALL += cut.sizes.length;
}

// With no `cell`, the whole group is chosen. `row` is one that the reader looked for.
const state = { cut: cuts[data.defaultCut], group: cuts[data.defaultCut].sizes.findIndex(Boolean), cell: null, row: null };

const entryOf = (group) => state.cut.firstEntry + group;
const groupOfRow = (row) => state.cut.groups[rows.units[row]] ?? -1;

// Return an entry's part of an array that has as many values for each.
function part(array, entry, entries = OVERALL + 1) {
  const width = array.length / entries;
  return [...array.subarray(entry * width, (entry + 1) * width)];
}

function rowsWhere(test) {
  const found = [];
  for (let row = 0; row < rows.units.length; row++) if (test(row)) found.push(row);
  return found;
}

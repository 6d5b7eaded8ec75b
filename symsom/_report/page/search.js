// Finding rows by name, whatever the case and the accents.

// Letters that Unicode does not take apart into a plain one and a mark.
const PLAIN = { ł: "l", ø: "o", đ: "d", ð: "d", ħ: "h", ŧ: "t", ı: "i", ŋ: "n", ə: "e", ß: "ss", æ: "ae", œ: "oe", þ: "th", ς: "σ", "’": "'", "‘": "'", ʻ: "'", "–": "-" };
let folded;

function fold(text) {
  if (/^[ -~]*$/.test(text)) return text.toLowerCase();
  return text.normalize("NFKD").toLowerCase().replace(/\p{M}/gu, "").replace(/[^ -~]/g, (letter) => PLAIN[letter] ?? letter);
}

const foldedNames = () => (folded ??= rows.names.map(fold));

// Return the whole matches, then the names that start with the query, and then the others.
function findRows(query) {
  const ranks = [[], [], []];
  foldedNames().forEach((name, row) => {
    const place = name.indexOf(query);
    if (place >= 0) ranks[place ? 2 : Number(name.length > query.length)].push(row);
  });
  return [].concat(...ranks);
}

function search() {
  const query = fold($("search").value.trim());
  const found = query ? findRows(query) : [];
  const among = rows.names.length < rows.total ? ` among the ${whole(rows.names.length)} that this page lists` : "";
  $("results").hidden = !query;
  $("found-note").textContent = `${plural(found.length)} found${among}`;
  list($("found"), { items: found, columns: rowColumns("name", "group", "class", "cell"), save: (items) => saveRows("found", items) });
  if (map) outlineMatches(found);
}

function setUpSearch() {
  $("search").addEventListener("focus", () => setTimeout(foldedNames)); // before the first key
  $("search").addEventListener("input", search);
  $("search").addEventListener("keydown", (event) => {
    if (event.key === "Enter") $("found").querySelector("tbody button")?.click();
  });
}

// Lists of rows: the members of a group or cell, search results, and the least normal.

const scoreText = (score) => (Number.isNaN(score) ? "" : significant(score));
const className = (row) => rows.classNames[rows.classes[row]];

const RANKS = (rows.memberships?.length ?? 0) / rows.units.length; // memberships that each row has here
const membership = (row, rank) => [rows.clusters[row * RANKS + rank], rows.memberships[row * RANKS + rank]];

function membershipCell(row) {
  const found = rows.units[row] < 0 ? [] : range(RANKS).map((rank) => membership(row, rank));
  const text = found.filter(([, degree], i) => i < 3 && degree >= 0.005).map(([cluster, degree]) => `${cluster}: ${percent(degree)}`);
  return fill(new DocumentFragment(), {}, [
    stack(found.map(([cluster, degree]) => [degree, groupColour(cluster), `Cluster ${cluster}: ${percent(degree)}`])),
    make("small", {}, unbroken(text.map((each, i) => (i < text.length - 1 ? `${each},` : each))))]);
}

const ROW_COLUMNS = {
  name: {
    title: rows.heading || "Row", class: "name",
    cell: (row) => (rows.units[row] < 0 ? rows.names[row] : link(() => chooseRow(row), rows.names[row])),
  },
  group: { title: GROUP, cell: (row) => (rows.units[row] < 0 ? "none: an empty row" : badge(groupOfRow(row))) },
  cell: map && { title: "Cell", class: "number", cell: (row) => (rows.units[row] < 0 ? "" : rows.units[row]) },
  class: rows.classes && { title: "Class", cell: (row) => (rows.classes[row] < 0 ? "" : keyed(rows.classes[row], className(row))) },
  memberships: rows.memberships && {
    title: "Memberships", cell: membershipCell,
    sort: (row) => rows.memberships[row * RANKS],
  },
  score: { title: "Score", class: "number", cell: (row) => scoreText(rows.scores[row]), sort: (row) => rows.scores[row] },
};

const rowColumns = (...names) => names.map((name) => ROW_COLUMNS[name]).filter(Boolean);

// `more` adds [title, value(row)] fields.
function saveRows(file, items, more = []) {
  const fields = [
    [rows.heading || "row", (row) => (rows.numbered ? { digits: rows.names[row] } : rows.names[row])],
    [GROUP.toLowerCase(), groupOfRow],
    ...(map ? [["cell", (row) => rows.units[row]]] : []),
    ...(rows.classes ? [["class", className]] : []),
    ["score", (row) => single(rows.scores[row])],
    ...range(RANKS).flatMap((i) => [
      [`cluster_${i + 1}`, (row) => (rows.units[row] < 0 ? null : membership(row, i)[0])],
      [`membership_${i + 1}`, (row) => single(membership(row, i)[1])]]),
    ...more,
  ];
  download(file, [fields.map(([title]) => title), ...items.map((row) => fields.map(([, value]) => value(row)))]);
}

function showUnusual() {
  const causes = new Map(rows.unusual.map((row, i) => [row, rows.causes[i].map(([variable, share]) =>
    `${data.variables[variable].name} ${percent(share)}`)]));
  const why = { title: "Causes", cell: (row) => causes.get(row).join(", ") };
  $("unusual-note").textContent = `The lower a row's score, the further it lies from the rows around it. The median is ${
    scoreText(rows.medianScore)}. Each cause is a variable's share of the score.`;
  list($("unusual"), {
    items: rows.unusual, columns: [...rowColumns("name", "group", "class"), { ...ROW_COLUMNS.score, sort: null }, why], stacked: true,
    save: (items) => saveRows("least-normal", items, [["causes", why.cell]]),
  });
}

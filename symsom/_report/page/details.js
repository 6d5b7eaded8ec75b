// The chosen group or cell: its members, and its values beside the overall ones.

const PROFILE_LINES = 12;

function profileColumns() {
  const { group, cell } = state;
  const [entry, unit] = [cell ?? entryOf(group), map ? cell : group];
  const owner = cell === null ? `${GROUP} ${group}` : `Group ${group}, cell ${cell}`;
  const picture = (variable) => {
    const element = glyph(variable, entry, groupColour(group), owner, true);
    return fill(new DocumentFragment(), {}, variable.lower ? [element] : [withTips(element, variable.name), guide(variable, [entry], 22)]);
  };
  const prototype = (variable) => make("span", {}, valueOf(variable, unit), variable.lacking[unit] ? " *" : null);
  return [
    { title: "Variable", class: "name", cell: named },
    { title: "", cell: picture },
    cell === null ? { title: `This ${GROUP.toLowerCase()}`, class: "value", cell: (variable) => valueOf(variable, entry) }
      : { title: "This cell", class: "value", cell: prototype },
    { title: "All rows", class: "value", cell: (variable) => valueOf(variable, OVERALL) },
    ...(unit !== null && data.localWeights ? [{ title: "Weight", class: "number", cell: (variable) => weightText(variable, unit) }] : []),
  ];
}

function showDetails() {
  const { group, cell, row, cut } = state;
  const inside = cell === null ? (unit) => cut.groups[unit] === group : (unit) => unit === cell;
  const [size, members] = [cell === null ? cut.sizes[group] : counts[cell], rowsWhere((each) => inside(rows.units[each]))];
  const file = cell === null ? `${GROUP.toLowerCase()}-${group}` : `cell-${cell}`;
  $("unit").replaceChildren(...(cell === null ? [`${GROUP} `, badge(group)]
    : [`Cell ${cell}, in `, link(() => choose({ group }, true), "group ", badge(group))]));
  $("place").textContent = [
    size ? `${plural(size)}, ${percent(size / rows.total)} of all` : "No row lies here",
    members.length < size && `${whole(members.length)} are listed`,
    cell !== null && `grid row ${Math.floor(cell / map.columns)}, column ${cell % map.columns}`,
  ].filter(Boolean).join(" · ");
  $("prediction").textContent = cell === null ? "" : map.predictions.map((layer) => layerText(layer, cell)).join(" · ");
  $("mix").replaceChildren(...classMix(inside, 8));
  $("members").parentNode.hidden = !size;
  list($("members"), {
    items: members, sought: row, save: (items) => saveRows(file, items), stacked: Boolean(rows.memberships),
    columns: rowColumns("name", "class", cell === null && "cell", "memberships", "score"),
  });

  $("profile-title").textContent = cell === null ? "Mean of its rows" : "Prototype";
  list($("profile"), {
    items: variables, columns: profileColumns(), size: PROFILE_LINES, stacked: true,
    save: () => saveEntries(`${file}-values`, cell === null ? [[group, entryOf(group)]] : [[cell, cell]], cell === null ? GROUP : "Cell"),
  });
  $("profile-note").textContent = [
    variables.some(({ lower }) => lower) && "The thin line under a bar is the mean of all rows.",
    cell !== null && variables.some(({ lacking }) => lacking[cell]) && "* No member has this variable: the value is borrowed from other cells.",
  ].filter(Boolean).join("\n");
}

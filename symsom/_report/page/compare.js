// All groups side by side, a variable at a time.

const FIGURES = 12; // on a page
let firstFigure = 0;

function comparison(variable, groups) {
  const lanes = groups.map((group) => [badge(group), entryOf(group), groupColour(group), `${GROUP} ${group}`]);
  lanes.push([make("span", { class: "quiet" }, "All"), OVERALL, "var(--neutral)", "All rows"]);
  const body = make("div", { class: "lanes" },
    ...lanes.flatMap(([label, entry, colour, owner]) => [label, glyph(variable, entry, colour, owner),
      make("span", { class: "text" }, variable.key ? phrases(variable, entry)[0].replace(/,$/, "") : valueOf(variable, entry))]),
    guide(variable, lanes.map(([, entry]) => entry)));
  return make("figure", {}, make("figcaption", {}, named(variable)), variable.lower ? body : withTips(body, variable.name));
}

// Save [number, entry] pairs, one to a line, with the overall means last.
function saveEntries(file, entries, heading) {
  const fields = variables.flatMap((variable) => {
    const { name, kind, lower, upper, mean, deviation, key, shares } = variable;
    const parts = key ? key.map((category, i) => [`${name}: ${category}`, (entry) => single(part(shares, entry)[i])])
      : Object.entries({ number: { "": lower }, interval: { _lower: lower, _upper: upper }, histogram: { _mean: mean, _sd: deviation } }[kind])
        .map(([suffix, values]) => [name + suffix, (entry) => values[entry]]);
    return parts.map(([title, value]) => [title, (entry) => (variable.lacking[entry] ? null : value(entry))]);
  });
  const size = (entry) => (entry === OVERALL ? rows.total : counts[entry] ?? state.cut.sizes[entry - entryOf(0)]);
  download(file, [[heading.toLowerCase(), "rows", ...fields.map(([title]) => title)],
    ...[...entries.map(([number, entry]) => [`${heading} ${number}`, entry]), ["All rows", OVERALL]].map(([label, entry]) => [label, size(entry), ...fields.map(([, value]) => value(entry))])]);
}

function showComparison(groups) {
  const omitted = data.variables.length - variables.length;
  $("compare-note").textContent = `Each ${GROUP.toLowerCase()}'s mean, and that of all rows.${
    omitted ? ` This page omits the ${plural(omitted, "least important variable")}.` : ""}`;
  pager($("compare-pager"), {
    count: variables.length, size: FIGURES, first: firstFigure,
    show: (start, stop) => {
      firstFigure = start;
      $("compare").replaceChildren(...variables.slice(start, stop).map((variable) => comparison(variable, groups)));
    },
    save: () => saveEntries(`${GROUP.toLowerCase()}s`, state.cut.sizes.map((_, group) => [group, entryOf(group)]), GROUP),
  });
}

// A card for each group: its size, and what sets it apart.

const CARDS = 30; // on a page

function traitColumns(group) {
  const amount = (entry, side) => ({ variable, word, shares }) => {
    if (shares) return percent(shares[side]);
    const found = data.variables[variable];
    const texts = phrases(found, entry);
    return unbroken(found.bins && texts[1] ? [texts[Number(word === "wide" || word === "narrow")].replace(/,$/, "")] : texts);
  };
  const title = ({ variable, word, shares }) => {
    const { name, role } = data.variables[variable];
    return named({ name: shares ? `${name}: ${word}` : `${word} ${name}`, role });
  };
  return [
    { title: "Trait", class: "name", cell: title },
    { title: `This ${GROUP.toLowerCase()}`, class: "value", cell: amount(entryOf(group), 0) },
    { title: "All rows", class: "value", cell: amount(OVERALL, 1) },
  ];
}

// Return keys to the commonest classes in the units that pass a test.
function classMix(test, most) {
  const totals = new Map();
  const triples = rows.classCounts ?? [];
  for (let i = 0; i < triples.length; i += 3) {
    if (test(triples[i])) totals.set(triples[i + 1], (totals.get(triples[i + 1]) ?? 0) + triples[i + 2]);
  }
  const keys = [...totals].sort((a, b) => b[1] - a[1]).slice(0, most)
    .map(([code, count]) => keyed(code, `${rows.classNames[code]}: ${whole(count)}`));
  return totals.size > most ? [...keys, make("span", { class: "quiet" }, `and ${whole(totals.size - most)} more`)] : keys;
}

function card(group) {
  const { groups, sizes } = state.cut;
  const traits = state.cut.traits[group].filter(({ variable }) => data.variables[variable].kind);
  const [share, columns] = [sizes[group] / rows.total, traitColumns(group)];
  const degree = rows.meanMemberships?.[group];
  return make("article", { class: "card", "data-group": group, onclick: () => choose({ group }, true) },
    make("h3", {}, make("button", { class: "link" }, `${GROUP} `, badge(group)),
      make("span", {}, make("b", {}, plural(sizes[group])), ` · ${percent(share)}`)),
    meter(share, groupColour(group)),
    traits.length ? table(columns, make("tbody", {}, ...traits.map((trait) => line(columns, trait))))
      : make("p", { class: "quiet" }, sizes[group] ? "Near the average on every variable." : "No row lies here."),
    degree >= 0 ? make("p", { class: "quiet" }, `Its rows' mean membership is ${percent(degree)}.`) : null,
    make("p", { class: "key" }, ...classMix((unit) => groups[unit] === group, 4)));
}

function markChosenCard() {
  for (const each of $("groups").children) each.setAttribute("aria-current", Number(each.dataset.group) === state.group);
}

function showGroups() {
  const count = state.cut.sizes.length;
  const show = (start, stop) => {
    const shown = range(count).slice(start, stop);
    $("groups").replaceChildren(...shown.map(card));
    markChosenCard();
    showComparison(shown);
  };
  pager($("groups-pager"), { count, size: CARDS, show });
  $("groups-pager").hidden = count <= CARDS;
}

// What the reader's choices change, and the page's start.

// Choose a group, or one cell. With `go`, also take the reader to its details.
function choose({ group, cell = null, row = null }, go = false) {
  Object.assign(state, { group: cell === null ? group : state.cut.groups[cell], cell, row });
  markChosenCard();
  showDetails();
  if (map) outlineChosen();
  if (go) {
    $("details").focus({ preventScroll: true });
    if (Math.abs($("details").getBoundingClientRect().top - innerHeight / 4) > innerHeight / 4) $("details").scrollIntoView();
  }
}

const chooseRow = (row) => choose(map ? { cell: rows.units[row], row } : { group: rows.units[row], row }, true);

function showCut() {
  state.cut = cuts[$("k").value];
  const { sizes } = state.cut;
  const groups = plural(sizes.length, GROUP.toLowerCase());
  const empty = rows.total - sizes.reduce((a, b) => a + b);
  const summary = `${plural(rows.total)} in ${groups}`;
  document.title = $("title").textContent = data.title ?? summary;
  $("subtitle").textContent = `${data.title === null ? "Described" : `${summary}, described`} by ${
    plural(data.variables.length, "variable")}.${empty ? ` ${plural(empty, "empty row")} ${empty === 1 ? "is" : "are"} in none.` : ""}`;
  $("k-value").value = sizes.length + (state.cut === cuts[data.defaultCut] ? " (default)" : "");
  $("k").setAttribute("aria-valuetext", groups);
  showGroups();
  if (map) drawGroupsOnMap();
  choose({ group: Math.min(state.group, sizes.length - 1), cell: state.cell, row: state.row });
  showUnusual();
  search();
}

$("loading").remove();
for (const element of document.querySelectorAll("header, main")) element.hidden = false;
$("groups-title").textContent = `${GROUP}s`;
$("groups-note").textContent = `Traits are the variables on which a ${GROUP.toLowerCase()}'s mean lies furthest from that of all rows. Choose a ${GROUP.toLowerCase()} to see its members.`;
$("cut").hidden = $("map-section").hidden = !map;
$("explore").classList.toggle("mapped", Boolean(map));
Object.assign($("k"), { max: cuts.length - 1, value: data.defaultCut });
$("k").addEventListener("input", showCut);
if (map) setUpMap();
setUpSearch();
setUpTooltip();
showCut();
showImportances();
showFit();

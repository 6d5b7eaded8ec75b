// The variables' importances, and how the fit went.

const ROLES = {
  supplementary: "A supplementary variable is described, but played no part in forming the groups.",
  "left out": "A variable that is left out had no bearing on the others, so the fit gave it no weight.",
};

function showImportances() {
  const ranked = data.variables.toSorted((a, b) => b.importance - a.importance);
  const name = (variable) => (variable.planes?.length ? link(() => showLayer(variable.planes[0]), named(variable)) : named(variable));
  list($("importances"), {
    items: ranked, size: 12,
    columns: [
      { title: "Variable", class: "name", cell: name },
      { title: "", cell: ({ importance }) => meter(importance / ranked[0].importance || 0, "var(--neutral)") },
      { title: "Importance", class: "number", cell: ({ importance }) => percent(importance) },
      ...(data.localWeights ? [] : [{ title: "Weight", class: "number", cell: (variable) => weightText(variable, 0) }]),
    ],
    save: () => download("variables", [["variable", "importance", "role"], ...ranked.map((v) => [v.name, v.importance, v.role])]),
  });
  $("roles-note").textContent = [...new Set(ranked.map(({ role }) => ROLES[role] ?? ""))].join(" ").trim();
}

function showFit() {
  const history = [...data.history];
  const [top, last] = [history.reduce((a, b) => Math.max(a, b), 0) || 1, Math.max(history.length - 1, 1)];
  const [first, final] = [history[0], history.at(-1)].map((value) => written([value], [0, top]));
  $("model").textContent = data.model;
  $("facts").append(...data.facts.flatMap(([value, meaning]) => [make("dt", {}, value), make("dd", {}, meaning)]));
  $("history").append(
    makeSvg("svg", { viewBox: `0 0 ${last} 1`, preserveAspectRatio: "none", "aria-hidden": true },
      makeSvg("path", { d: `M${history.map((value, pass) => `${pass} ${1 - value / top}`).join("L")}` })),
    make("p", { class: "quiet" }, `From ${first} to ${final} in ${whole(history.length)} ${history.length === 1 ? "pass" : "passes"}. The vertical axis starts at 0.`));
}

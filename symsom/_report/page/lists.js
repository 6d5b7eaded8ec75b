// Lists that can be paged through, sorted and downloaded.

// Put controls in `holder`, and call `show(start, stop)` for each page. `save` makes a CSV file.
function pager(holder, { count, size, first = 0, show, save }) {
  const pages = Math.max(1, Math.ceil(count / size));
  let page;
  const status = make("span", { "aria-live": "polite" });
  const step = (by, label, sign) => make("button", { "aria-label": label, onclick: () => turn(page + by) }, sign);
  const [back, next] = [step(-1, "Previous page", "‹"), step(1, "Next page", "›")];
  const number = make("input", {
    type: "number", min: 1, max: pages, "aria-label": "Page", onchange: () => turn(Math.round(number.value) - 1),
  });
  function turn(to) {
    page = Math.min(Math.max(to, 0), pages - 1);
    const [start, stop] = [page * size, Math.min((page + 1) * size, count)];
    status.textContent = pages > 1 ? `${whole(start + 1)}–${whole(stop)} of ${whole(count)}` : "";
    number.value = page + 1;
    back.setAttribute("aria-disabled", page === 0); // a disabled button would lose the focus
    next.setAttribute("aria-disabled", page === pages - 1);
    show(start, stop);
  }
  holder.className = "pager";
  holder.replaceChildren(status,
    ...(pages > 1 ? [back, make("label", {}, number, `of ${whole(pages)}`), next] : []),
    ...(count && save ? [make("button", { class: "save", "aria-label": "Download as CSV", onclick: save }, "↓ CSV")] : []));
  turn(Math.floor(first / size));
}

// A column has a `title` and a `cell(item)`, and may have a `class` and a number to `sort` by.
function line(columns, item) {
  return make("tr", {}, ...columns.map((column) =>
    make("td", { class: column.class, "data-label": column.title || null }, column.cell(item))));
}

function table(columns, body, heading = (column) => column.title) {
  const heads = columns.map((column) => make("th", { class: column.class, scope: "col" }, heading(column)));
  return make("table", {}, make("thead", {}, make("tr", {}, ...heads)), body);
}

function list(holder, { items, columns, size = 10, sought, save, stacked }) {
  const [body, controls] = [make("tbody"), make("div")];
  const show = (start, stop) => body.replaceChildren(...items.slice(start, stop).map((item) =>
    fill(line(columns, item), { class: item === sought ? "sought" : null }, [])));
  const start = (first) => pager(controls, { count: items.length, size, first, show, save: save && (() => save(items)) });
  const sort = ({ sort: key }) => ({ currentTarget: { parentNode: head } }) => {
    const sign = head.getAttribute("aria-sort") === "ascending" ? -1 : 1;
    holder.querySelector("[aria-sort]")?.removeAttribute("aria-sort");
    head.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    items = items.toSorted((a, b) => sign * (key(a) - key(b)));
    start(0);
  };
  const element = table(columns, body, (column) => (column.sort ? link(sort(column), column.title) : column.title));
  element.classList.toggle("stacked", Boolean(stacked));
  holder.replaceChildren(...(items.length ? [element, controls] : []));
  start(Math.max(items.indexOf(sought), 0));
}

// The overview's rows: the filter, and an order that changes only when the person asks.

const rowsOf = (page) => [...page.querySelectorAll(".job")];
const nameOf = (row) => row.id.slice("job:".length);
let byNeed = rowsOf(document).map(nameOf);
let order = byNeed;

/** For a fresh copy of the page. New jobs go last. */
export function takeOrder(page) {
  byNeed = rowsOf(page).map(nameOf);
  order = [...new Set([...order.filter((name) => byNeed.includes(name)), ...byNeed])];
}

export function sortByNeed() {
  order = byNeed;
  arrange(document);
}

export function arrange(page) {
  const filter = page.getElementById("filter");
  if (!filter) return;
  const typed = new URLSearchParams(location.search).get("filter") ?? "";
  filter.defaultValue = typed;
  const wanted = typed.trim().toLowerCase();
  const rank = (row) => (nameOf(row) === wanted ? 0 : nameOf(row).includes(wanted) ? 1 : 2);
  const place = new Map(order.map((name, index) => [name, index]));
  const rows = rowsOf(page);
  const sorted = rows.toSorted((a, b) => rank(a) - rank(b) || place.get(nameOf(a)) - place.get(nameOf(b)));
  if (sorted.some((row, index) => row !== rows[index])) page.getElementById("jobs").append(...sorted);
  for (const row of rows) {
    const parts = [".state", ".what"].map((part) => row.querySelector(part).textContent);
    const text = [...parts, row.querySelector(".name").title].join(" ").toLowerCase();
    row.hidden = !wanted.split(/\s+/).every((word) => text.includes(word));
  }
  page.getElementById("no-match").hidden = rows.some((row) => !row.hidden);
  page.getElementById("sort").classList.toggle("idle", order.join() === byNeed.join());
}

/** What is above the pointer keeps its height, and the row under it does not shrink. */
export function holdStill() {
  const [rows, under] = [rowsOf(document), document.querySelector(".job:hover")];
  if (!under) return;
  const above = [...document.querySelectorAll("main > :has(~ #jobs)"), ...rows.slice(0, rows.indexOf(under))];
  const heights = [...above, under].map((part) => [part, `${part.getBoundingClientRect().height}px`]);
  for (const [part, height] of heights) {
    part.style[part === under ? "minHeight" : "height"] = height;
    part.dataset.held = "";
  }
}

function letGo() {
  for (const part of document.querySelectorAll("[data-held]")) {
    part.style.height = part.style.minHeight = "";
    for (const name of ["style", "data-held"]) part.removeAttribute(name);
  }
}

function moveAmongJobs(step) {
  const rows = rowsOf(document).filter((row) => !row.hidden);
  const here = rows.indexOf(document.activeElement.closest(".job"));
  rows[here < 0 ? 0 : here + step]?.querySelector(".name").focus();
}

// The filter lives in the address, so that Back and a reload keep it.
document.addEventListener("input", ({ target }) => {
  if (target.id !== "filter") return;
  const query = target.value && `?${new URLSearchParams({ filter: target.value })}`;
  history.replaceState(null, "", location.pathname + query);
  letGo();
  arrange(document);
});

document.addEventListener("keydown", (event) => {
  const filter = document.getElementById("filter");
  if (!filter || event.ctrlKey || event.metaKey || event.altKey) return;
  const steps = event.target === filter ? { Enter: 1, ArrowDown: 1 } : { j: 1, k: -1 };
  if (event.key in steps) moveAmongJobs(steps[event.key]);
  else if (event.key === "/" && event.target !== filter) filter.focus();
  else return;
  event.preventDefault();
});

document.addEventListener("click", ({ target }) => target.id === "sort" && sortByNeed());
document.addEventListener("pointerleave", ({ target }) => target.id === "jobs" && letGo(), true);
addEventListener("resize", letGo);
arrange(document);

// Earlier jobs and series.

import { call, itemsOf, unlessGone } from "./api.js";
import { byId, element, name, placeOf, telling } from "./dom.js";
import { deleteJobs, factsOf, titleOf } from "./job.js";

const AT_ONCE = 20;
const ticked = new Map();
let listing = null;

export function showLists() {
  ticked.clear();
  showTicked();
  for (const list of ["jobs", "series"]) byId(list).replaceChildren();
  byId("earlier").hidden = false;
  return fillLists();
}

async function fillLists() {
  listing?.abort();
  const { signal } = (listing = new AbortController());
  const words = byId("search").value.toLowerCase().split(/\s+/).filter(Boolean);
  const matches = (text) => words.every((word) => text.toLowerCase().includes(word));
  const rows = matching(itemsOf("v1/jobs", signal), jobRow, matches);
  const first = await take(rows, AT_ONCE);
  const series = await take(matching(itemsOf("v1/series", signal), seriesRow, matches), Infinity);
  signal.throwIfAborted();
  byId("jobs").replaceChildren(...first);
  byId("series").replaceChildren(...series);
  byId("all-series").hidden = !series.length;
  byId("no-jobs").textContent = first.length ? "" : words.length ? "No job matches." : "None yet.";
  byId("more-jobs").hidden = first.length < AT_ONCE;
  byId("more-jobs").onclick = telling(async () => {
    const more = await take(rows, AT_ONCE);
    signal.throwIfAborted();
    byId("jobs").append(...more);
    byId("more-jobs").hidden = more.length < AT_ONCE;
    more[0]?.querySelector("a").focus();
  });
}

/** The rows that match. The API has no search by a part of a name. */
async function* matching(items, rowOf, matches) {
  for await (const item of items) {
    const row = rowOf(item);
    const text = `${row.querySelector(".about").textContent} ${item.status ?? ""}`;
    if (matches(text) || item.id === byId("search").value.trim()) yield row;
  }
}

async function take(rows, most) {
  const taken = [];
  while (taken.length < most) {
    const { value, done } = await rows.next();
    if (done) break;
    taken.push(value);
  }
  return taken;
}

function jobRow(job) {
  const facts = element("span", { className: "hint" }, ...factsOf(job));
  const tick = element("input", { type: "checkbox", checked: ticked.has(job.id) });
  tick.ariaLabel = `Tick ${titleOf(job)}, ${facts.textContent}`;
  tick.onchange = () => {
    if (tick.checked) ticked.set(job.id, job);
    else ticked.delete(job.id);
    showTicked();
  };
  const link = element("a", { href: placeOf("jobs", job.id) }, name(titleOf(job)));
  const status = job.shared_until ? "shared" : job.status;
  return element(
    "li",
    {},
    tick,
    element("span", { className: "about" }, link, " ", facts),
    element("span", { className: `status ${status}` }, status),
  );
}

function seriesRow(series) {
  const onclick = telling(async () => {
    if (!confirm(`End the series “${series.name}”? Its jobs stay.`)) return;
    await call("DELETE", `v1/series/${encodeURIComponent(series.name)}`).catch(unlessGone);
    await fillLists();
  });
  const link = element("a", { href: placeOf("series", series.name) }, name(series.name));
  const ariaLabel = `Delete the series ${series.name}`;
  const end = element("button", { className: "quiet", ariaLabel, onclick }, "Delete");
  return element("li", {}, element("span", { className: "about" }, link), end);
}

function showTicked() {
  byId("compare").disabled = ticked.size !== 2;
  byId("delete-ticked").disabled = !ticked.size;
  byId("delete-ticked").textContent = ticked.size ? `Delete ${ticked.size}` : "Delete";
}

byId("search").oninput = telling(fillLists);
byId("compare").onclick = () => {
  const jobs = [...ticked.values()];
  jobs.sort((a, b) => new Date(b.created_at) - new Date(a.created_at));
  location.hash = placeOf("compare", ...jobs.map((job) => job.id));
};
byId("delete-ticked").onclick = telling(async () => {
  if (!(await deleteJobs([...ticked.values()]))) return;
  byId("search").focus();
  await showLists();
});

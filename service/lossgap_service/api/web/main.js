// Show what the address names after its #, so that reloading, bookmarks and Back all work.

import { byId, telling } from "./dom.js";
import { showForm } from "./form.js";
import { showCompared, showJob } from "./job.js";
import { showLists } from "./lists.js";
import { showReport } from "./report.js";

let visit = null;

function show([kind, first, second], signal) {
  if (kind === "jobs") return first ? showJob(first, signal) : showLists();
  if (kind === "series" && first) {
    return showReport(`v1/series/${encodeURIComponent(first)}/report`, "Trends", signal);
  }
  if (kind === "compare" && second) {
    const query = new URLSearchParams({ a: first, b: second });
    return Promise.all([
      showCompared({ a: first, b: second }, signal),
      showReport(`v1/comparisons/report?${query}`, "Comparison", signal),
    ]);
  }
  return Promise.all([showForm(), showLists()]);
}

const route = telling(() => {
  visit?.abort();
  visit = new AbortController();
  for (const section of document.querySelectorAll("main > section")) section.hidden = true;
  byId("report").replaceChildren();
  document.title = "lossgap";
  return show(location.hash.slice(1).split("/").map(decodeURIComponent), visit.signal);
});

window.onhashchange = () => {
  // The control that had the focus is about to be hidden.
  document.querySelector("main").focus({ preventScroll: true });
  scrollTo(0, 0);
  route();
};
route();

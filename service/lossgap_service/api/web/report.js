// One of the service's own pages, in a frame. It is fetched here, since an address takes no key.

import { checked, ROOT, send } from "./api.js";
import { byId, element, placeOf } from "./dom.js";

/** Returns the frame. */
export async function showReport(path, title, signal) {
  const srcdoc = await (await checked("GET", path, { signal })).text();
  signal.throwIfAborted();
  const frame = element("iframe", { title, srcdoc });
  // The report looks up rows with this, by paths that are relative to its own.
  frame.fetchBeside = (beside, options) =>
    send("GET", new URL(beside, new URL(path, ROOT)), options);
  frame.onload = () => settle(frame);
  byId("report").replaceChildren(frame);
  byId("report").hidden = false;
  return frame;
}

function settle(frame) {
  const page = frame.contentDocument;
  const fit = () => (frame.style.height = `${page.documentElement.offsetHeight + 1}px`);
  new frame.contentWindow.ResizeObserver(fit).observe(page.documentElement);
  // A link leads to a part of the report, or from a series to a job. The frame must follow neither.
  page.addEventListener("click", (event) => {
    const href = event.target.closest("a")?.getAttribute("href");
    if (!href) return;
    event.preventDefault();
    if (href.startsWith("#")) page.getElementById(href.slice(1))?.scrollIntoView();
    else location.hash = placeOf("jobs", href.match(/job_\w+/)[0]);
  });
}

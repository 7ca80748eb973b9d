// One job: its progress, and then its report and what can be done with it.

import { call, checked, ROOT, unlessGone } from "./api.js";
import { curlCommand } from "./curl.js";
import { byId, download, element, name, placeOf, roughly, telling, when } from "./dom.js";
import { showReport } from "./report.js";

const DAY = 86_400;
const PAGES = ["self", "page", "report"];
const section = byId("job");

export const titleOf = (job) => job.spec.target ?? "A model's predictions";

/** What tells this job from others with its target. */
export function factsOf({ metadata: { file, ...rest }, spec, created_at }) {
  const text = (value) => (typeof value === "object" ? JSON.stringify(value) : String(value));
  const labels = Object.entries(rest).map(([key, value]) => `${key}: ${text(value)}`);
  const series = spec.series && `series ${spec.series}`;
  const facts = [file && text(file), series, ...labels, when(created_at)].filter(Boolean);
  return facts.flatMap((fact) => [" · ", name(fact)]).slice(1);
}

export async function showJob(id, signal) {
  const path = `v1/jobs/${encodeURIComponent(id)}`;
  const look = (wait) => call("GET", `${path}?wait=${wait}`, { signal }).catch(explainAbsence);
  let job = await look(0);
  showHead(job, path, signal);
  while (["queued", "running"].includes(job.status)) {
    showState(job);
    job = await look(1);
  }
  showState(job);
  if (job.status !== "succeeded") return;
  const frame = await showReport(`${path}/report`, "Report", signal);
  const page = new Blob([frame.srcdoc], { type: "text/html" });
  byId("save").onclick = () => download(page, `${titleOf(job)}-report.html`);
  byId("print").onclick = () => frame.contentWindow.print();
}

/** Links from a comparison to its two jobs, named as the list names them. */
export async function showCompared(ids, signal) {
  const line = async ([letter, id]) => {
    const job = await call("GET", `v1/jobs/${encodeURIComponent(id)}`, { signal });
    const link = element("a", { href: placeOf("jobs", id) }, name(titleOf(job)));
    return element("p", {}, `${letter}: `, link, " · ", ...factsOf(job));
  };
  const lines = await Promise.all(Object.entries(ids).map(line));
  signal.throwIfAborted();
  byId("compared").replaceChildren(...lines);
  byId("compared").hidden = false;
}

function explainAbsence(error) {
  unlessGone(error);
  section.hidden = true;
  throw new Error("There is no such job. It was deleted or has expired. Look under Jobs.");
}

function showHead(job, path, signal) {
  section.querySelector("h1").replaceChildren(name(titleOf(job)));
  byId("job-facts").replaceChildren(...factsOf(job));
  byId("curl").textContent = "";
  telling(async () => (byId("curl").textContent = await curlCommand(job, signal)))();
  const files = Object.entries(job.links).filter(([kind]) => !PAGES.includes(kind));
  byId("files").replaceChildren(...files.map(([, link]) => fileButton(link)));
  byId("cancel").onclick = telling(() => call("POST", `${path}/cancel`));
  byId("again").onclick = telling(async () => {
    const json = { ...job.spec, dataset: job.dataset };
    const headers = { "Idempotency-Key": `${job.id} again` };
    location.hash = placeOf("jobs", (await call("POST", "v1/jobs", { json, headers })).id);
  });
  byId("delete").onclick = telling(async () => {
    if (await deleteJobs([job])) location.hash = placeOf("jobs");
  });
  offerSharing(job, path);
  section.hidden = false;
}

function fileButton(link) {
  const fileName = link.split("/").pop();
  const onclick = telling(async () =>
    download(await (await checked("GET", link)).blob(), fileName),
  );
  return element("button", { className: "quiet", onclick }, fileName);
}

function showState(job) {
  const { status, error, progress } = job;
  document.title = `${titleOf(job)}, ${status} · lossgap`;
  for (const part of section.querySelectorAll("[data-when]")) {
    part.hidden = !part.dataset.when.includes(status);
  }
  const share = progress.done / Math.max(progress.total, 1);
  if (share) byId("progress").value = share;
  else byId("progress").removeAttribute("value");
  const left = progress.eta_seconds === null ? "" : `, ${roughly(progress.eta_seconds)} left`;
  byId("time-left").textContent =
    status === "queued" ? "Waiting for a worker" : `${Math.floor(100 * share)}% done${left}`;
  byId("ending").textContent = error
    ? `This job failed. ${error.detail}`
    : "This job was canceled, so it has no report.";
}

/** Tells whether the user agreed. */
export async function deleteJobs(jobs) {
  const which = jobs.length === 1 ? `the job for “${titleOf(jobs[0])}”` : `${jobs.length} jobs`;
  if (!confirm(`Delete ${which}? Reports and share links go too, for good.`)) return false;
  for (const job of jobs) await call("DELETE", `v1/jobs/${job.id}`).catch(unlessGone);
  return true;
}

function offerSharing(job, path) {
  const open = (isOpen) => (byId("sharing").hidden = !(byId("share").ariaExpanded = isOpen));
  const show = (until, url) => {
    byId("revoke").hidden = !until;
    byId("new-link").hidden = !url;
    // Behind a proxy, the browser knows the service's address better than the service does.
    byId("link").textContent = url ? new URL(new URL(url).pathname, ROOT) : "";
    const state = url ? "This link is shown only once. It works" : "A link works";
    byId("shared-until").textContent = until
      ? `${state} until ${when(until)}.`
      : "No link is live.";
  };
  open(false);
  show(job.shared_until);
  byId("share").onclick = () => open(byId("sharing").hidden);
  byId("make-link").onclick = telling(async () => {
    const share = await call("POST", `${path}/share?expires_in=${DAY * byId("share-days").value}`);
    show(share.expires_at, share.url);
  });
  byId("revoke").onclick = telling(async () => {
    await call("DELETE", `${path}/share`);
    show(null);
    byId("make-link").focus();
  });
}

for (const button of section.querySelectorAll("[data-copies]")) {
  button.onclick = async () => {
    const source = byId(button.dataset.copies);
    getSelection().selectAllChildren(source);
    // Over plain HTTP there is no clipboard to write to, and the selection must do.
    if (!navigator.clipboard) return;
    await navigator.clipboard.writeText(source.textContent);
    button.textContent = "Copied";
    setTimeout(() => (button.textContent = "Copy"), 2000);
  };
}

// The form for a new job. Each change is checked by a dry run, so refusals come before Run.

import { call, unlessGone } from "./api.js";
import { byId, count, placeOf, roughly, telling } from "./dom.js";
import { clearChoices, draft, keepListed, saveDraft, specOf } from "./draft.js";
import { showRoles, showRows } from "./preview.js";
import { clearRefusals, fieldNamed, showRefusal } from "./refusals.js";
import { Upload } from "./uploads.js";

const form = byId("form");
const control = (name) => form.elements[name];
const uploads = ["data", "model", "baseline"].map((role) => new Upload(role, fileChanged));
const [table] = uploads;
let limits = null;
let preview = null; // with `source`, which says what it was made from
let checking = null;
let isStale = false;

export async function showForm() {
  byId("new").hidden = false;
  await Promise.all(uploads.map((upload) => upload.resume()));
  if (!limits) await loadCapabilities();
  preview &&= { ...preview, source: null }; // its table may have been deleted with a job
  showControls();
  changed();
  if (draft.submission) await submit();
}

async function loadCapabilities() {
  const capabilities = await call("GET", "v1/capabilities");
  const options = (items) => items.map(({ name }) => new Option(name.replaceAll("_", " "), name));
  fillSelect(control("methods"), options(capabilities.methods));
  fillSelect(control("learner"), options(capabilities.learners));
  limits = capabilities.limits;
}

function fillSelect(select, options) {
  select.replaceChildren(select.options[0], ...options);
}

function fileChanged(upload) {
  if (upload === table) {
    preview = null;
    byId("reading").open = false;
    clearChoices();
    clearRefusals();
    showControls();
  }
  changed();
}

function showControls() {
  for (const each of form.querySelectorAll("[name]")) {
    if (each.type === "checkbox") each.checked = Boolean(draft.values[each.name]);
    else each.value = draft.values[each.name] ?? "";
  }
  showParts();
}

function showParts() {
  byId("reading").hidden = !table.fileName;
  for (const part of ["question", "options", "run"]) byId(part).hidden = !preview;
  for (const [name, needed] of [
    ["event_values", "event"],
    ["explain.id", "explain"],
  ]) {
    fieldNamed(name).hidden = control(name).disabled = !draft.values[needed];
  }
}

/** One check at a time, since each has the service read the table. */
function changed() {
  saveDraft();
  showParts();
  isStale = true;
  checking ??= (async () => {
    while (isStale) {
      isStale = false;
      await telling(check)();
    }
    checking = null;
  })();
}

async function check() {
  byId("forecast").textContent = "Checking…";
  if (!limits) await loadCapabilities();
  let plan = null;
  let fallback = "data";
  try {
    clearRefusals();
    const { read } = specOf(form);
    for (const upload of uploads) await upload.store(read, limits);
    if (table.stored) await loadPreview(read);
    fallback = "run";
    const spec = specOf(form);
    const asksModel = spec.model && (spec.explain || spec.baseline || spec.between || spec.series);
    if (preview && !isStale && (spec.target || asksModel)) {
      plan = await call("POST", "v1/jobs?dry_run=true", { json: requestOf(spec) });
    }
  } catch (error) {
    // After a reload, the choice that is refused can be undone only once the form is shown.
    if (!preview && table.stored) await loadPreview({}).catch(() => {});
    if (!isStale) showRefusal(error, fallback);
  }
  if (isStale) return;
  if (preview) showRoles(preview, plan, changed);
  byId("forecast").textContent = plan ? forecastOf(plan) : "";
  if (form.querySelector(".card .error:not(:empty)")) {
    byId("forecast").textContent = "A field needs your attention. Run takes you there.";
  }
}

function forecastOf({ estimated_seconds, warnings }) {
  const open = warnings.filter((each) => !each.handled).length;
  const which = open === 1 ? "warning" : count(open, "warning");
  const advice = open ? ` First see the ${which} under the rows.` : "";
  return `It will take ${roughly(estimated_seconds)}.${advice}`;
}

async function loadPreview(read) {
  const query = new URLSearchParams({ read: JSON.stringify(read) });
  const { id } = table.stored;
  const source = `v1/datasets/${id}/preview?${query}`;
  if (preview?.source === source) return;
  const loaded = await call("GET", source).catch(unlessGone);
  if (table.stored?.id !== id) return;
  if (!loaded) {
    // It has expired, or was erased with its last job.
    uploads.forEach((upload) => upload.forget());
    return fileChanged(table);
  }
  const isFirst = !preview;
  preview = { ...loaded, source };
  table.describe(preview);
  offerColumns(preview.columns.map((column) => column.name));
  showRows(preview, changed);
  showRoles(preview, null, changed);
  showParts();
  if (isFirst && !draft.values.target) control("target").focus({ preventScroll: true });
}

/** Reading the file otherwise may change its columns, and choices of those that went are dropped. */
function offerColumns(names) {
  const exists = (name) => names.includes(name);
  for (const select of form.querySelectorAll("[data-columns]")) {
    if (!exists(draft.values[select.name])) delete draft.values[select.name];
    fillSelect(
      select,
      names.map((name) => new Option(name, name)),
    );
    select.value = draft.values[select.name] ?? "";
  }
  keepListed(exists);
}

const requestOf = (spec) => ({ ...spec, dataset: table.stored?.id });

async function submit() {
  const button = byId("run").querySelector("button");
  button.disabled = true;
  try {
    while (uploads.some((upload) => upload.waiting) && checking) await checking;
    clearRefusals();
    const json = requestOf(specOf(form));
    const refused = uploads.find((upload) => upload.waiting);
    if (refused) return reveal(refused.field);
    // With the same key, sending it again after a lost reply or a reload starts no second job.
    draft.submission ??= crypto.getRandomValues(new Uint32Array(4)).join("-");
    for (const stored of Object.values(draft.uploads)) stored.isUsed = true;
    saveDraft();
    byId("forecast").textContent = "Starting…";
    const headers = { "Idempotency-Key": draft.submission };
    location.hash = placeOf("jobs", (await call("POST", "v1/jobs", { json, headers })).id);
  } catch (error) {
    await checking; // which would clear the refusal
    reveal(showRefusal(error, "run"));
  } finally {
    byId("forecast").textContent = "";
    button.disabled = false;
    draft.submission = null;
    saveDraft();
  }
}

function reveal(field) {
  field.querySelector("input, select, textarea, button").focus({ preventScroll: true });
  field.scrollIntoView({ block: "center" });
}

function remember({ target }) {
  if (!target.name) return;
  draft.values[target.name] = target.type === "checkbox" ? target.checked : target.value;
  if (target.name === "target") keepListed((name) => name !== target.value);
  if (target.name.startsWith("read.")) draft.types = {}; // their columns may be about to go
  saveDraft();
}

form.oninput = remember;
form.onchange = (event) => {
  remember(event);
  if (event.target.name) changed();
};
form.onsubmit = (event) => {
  event.preventDefault();
  if (preview && !byId("reading").contains(document.activeElement)) submit();
};
byId("skip-columns").onclick = () => byId("remarks").focus();

// A file that is dropped beside the fields is the table. The browser would leave the page for it.
document.ondragover = (event) => {
  event.preventDefault();
  event.target.closest?.(".drop")?.classList.add("hovered");
};
document.ondragleave = (event) => event.target.closest?.(".drop")?.classList.remove("hovered");
document.ondrop = (event) => {
  document.ondragleave(event);
  const [file] = event.dataTransfer.files;
  if (!file) return;
  event.preventDefault();
  if (byId("new").hidden) location.hash = "";
  (uploads.find((upload) => upload.field.contains(event.target)) ?? table).choose(file);
};
window.onbeforeunload = (event) => {
  if (uploads.some((upload) => upload.sending)) event.preventDefault();
};

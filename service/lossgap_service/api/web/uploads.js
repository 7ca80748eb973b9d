// A file field. Its file is stored as soon as it is chosen, and stays chosen if it is refused.

import { call, Refusal } from "./api.js";
import { count } from "./dom.js";
import { draft, saveDraft } from "./draft.js";
import { clearRefusals, fieldNamed, showRefusal } from "./refusals.js";
import { dropUnsent, keepUnsent, unsentFile } from "./unsent.js";

export class Upload {
  /** The File, until the service has it. */
  waiting = null;
  sending = null;

  /** `role` is data, model or baseline. `onChange` is called when a file is chosen or removed. */
  constructor(role, onChange) {
    Object.assign(this, { role, onChange, field: fieldNamed(role) });
    this.path = role === "model" ? "v1/models" : "v1/datasets";
    const input = this.field.querySelector("input");
    input.onchange = () => {
      if (input.files.length) this.choose(input.files[0]);
      input.value = ""; // so that the same file, once mended, can be chosen again
    };
    this.field.querySelector("button").onclick = () => {
      this.choose(null);
      input.focus();
    };
    this.show(this.stored?.about);
  }

  get stored() {
    return draft.uploads[this.role];
  }

  get fileName() {
    return (this.waiting ?? this.stored)?.name;
  }

  choose(file) {
    // A job's files stay with it. Any other would only wait for its time to run out.
    if (this.stored && !this.stored.isUsed) {
      call("DELETE", `${this.path}/${this.stored.id}`).catch(() => {});
    }
    this.forget();
    this.waiting = file;
    if (file) keepUnsent(this.role, file);
    this.show("Waiting…");
    this.onChange(this);
  }

  /** Take up the file whose upload a reload cut off. */
  async resume() {
    const file = await unsentFile(this.role);
    if (!file || this.waiting) return;
    this.waiting = file;
    this.show("Waiting…");
  }

  forget() {
    this.sending?.abort();
    this.waiting = null;
    delete draft.uploads[this.role];
    dropUnsent(this.role);
    saveDraft();
    this.show();
    clearRefusals(this.role);
  }

  /** Send the file, if it is still waiting. `read` says how to read a table. */
  async store(read, limits) {
    if (!this.waiting) return;
    const { signal } = (this.sending = new AbortController());
    const onProgress = (share) =>
      this.show(share < 1 ? `Sending, ${Math.floor(100 * share)}%` : "Reading…");
    clearRefusals(this.role);
    try {
      const body = this.formWith(read, limits);
      const reply = await call("POST", `${this.path}?keep=false`, { body, signal, onProgress });
      draft.uploads[this.role] = { name: this.waiting.name, id: reply.id };
      this.waiting = null;
      this.describe(reply);
    } catch (error) {
      if (signal.aborted) return;
      this.show("Not read", true);
      showRefusal(error, this.role);
    } finally {
      this.sending = null;
      if (!signal.aborted) dropUnsent(this.role);
    }
  }

  formWith(read, limits) {
    // The service hangs up on a larger file, and then a browser does not see its reply.
    const isParquet = /\.(parquet|pq)$/i.test(this.waiting.name);
    const most = Math.max(limits.max_body_bytes, isParquet ? limits.max_parquet_bytes : 0);
    if (this.waiting.size > most) {
      const limit = count(most / 2 ** 20, "megabyte");
      throw new Refusal({
        detail: `This service takes such files up to ${limit}. Send fewer rows.`,
      });
    }
    const form = new FormData();
    form.append(this.role === "model" ? "model" : "data", this.waiting);
    if (this.role !== "model") form.append("read", JSON.stringify(read));
    return form;
  }

  describe({ n_rows, columns, format, task }) {
    this.stored.about = format
      ? `${format}, ${task}`
      : `${count(n_rows, "row")}, ${count(columns.length, "column")}`;
    saveDraft();
    this.show(this.stored.about);
  }

  show(state = "", isRefused = false) {
    const chosen = this.field.querySelector(".chosen");
    chosen.hidden = this.field.querySelector("button").hidden = !this.fileName;
    chosen.classList.toggle("refused", isRefused);
    chosen.firstElementChild.textContent = this.fileName ?? "";
    chosen.lastElementChild.textContent = state;
  }
}

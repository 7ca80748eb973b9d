// Small helpers for the page. Users' text only ever becomes text nodes.

export const byId = (id) => document.getElementById(id);

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter(Boolean));
  return made;
}

/** A user's name for something, which may run from right to left. */
export const name = (text) => element("bdi", {}, text);

export const count = (number, noun) =>
  `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

export const when = (moment) =>
  new Date(moment).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });

/** Forecasts are rough, and so are these words. */
export function roughly(seconds) {
  if (seconds < 8) return "a few seconds";
  if (seconds < 55) return `about ${5 * Math.round(seconds / 5)} seconds`;
  if (seconds < 5400) return `about ${count(Math.round(seconds / 60), "minute")}`;
  return `about ${count(Math.round(seconds / 3600), "hour")}`;
}

/** The place on this page that shows something, such as placeOf("jobs", id). */
export const placeOf = (...parts) => `#${parts.map(encodeURIComponent).join("/")}`;

/** The action, with any failure told at the top of the page. */
export const telling =
  (action) =>
  async (...given) => {
    byId("trouble").textContent = "";
    try {
      await action(...given);
    } catch (error) {
      if (error.name === "AbortError") return;
      byId("trouble").textContent = error.message;
      byId("trouble").scrollIntoView({ block: "nearest" });
    }
  };

export function download(blob, fileName) {
  const href = URL.createObjectURL(blob);
  element("a", { href, download: fileName }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

// The API key. It goes into a header and never into a cookie, so no other site can send it.

import { byId } from "./dom.js";

const STORED = `lossgap key ${import.meta.url}`;
const dialog = byId("key-dialog");
let asking = null;

export const currentKey = () => localStorage.getItem(STORED);

/** Wait for another key than the refused one. Requests that are refused together ask once. */
export async function replaceKey(refused) {
  if (currentKey() !== refused) return;
  asking ??= new Promise((resolve) => {
    byId("key-error").textContent = refused ? "The service does not know this key." : "";
    dialog.querySelector("form").onsubmit = (event) => {
      event.preventDefault();
      localStorage.setItem(STORED, byId("key").value.trim());
      event.target.reset();
      byId("forget-key").hidden = false;
      asking = null;
      dialog.close();
      resolve();
    };
    dialog.showModal();
  });
  await asking;
}

dialog.onclose = () => asking && !dialog.open && dialog.showModal();
byId("forget-key").hidden = !currentKey();
byId("forget-key").onclick = () => {
  localStorage.removeItem(STORED);
  sessionStorage.clear();
  location.reload();
};

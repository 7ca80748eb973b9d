// A copy of each chosen file until its upload has ended, so that a reload can send it again.

import { draft, saveDraft } from "./draft.js";

const STORE = "files";

const database = new Promise((resolve, reject) => {
  const opening = indexedDB.open(`lossgap unsent ${import.meta.url}`);
  opening.onupgradeneeded = () => opening.result.createObjectStore(STORE);
  opening.onsuccess = () => resolve(opening.result);
  opening.onerror = () => reject(opening.error);
});

/** Never fails: where the browser allows no copy, or has no room, the upload goes on without. */
async function inStore(act) {
  try {
    const transaction = (await database).transaction(STORE, "readwrite");
    const request = act(transaction.objectStore(STORE));
    await new Promise((resolve) => (transaction.oncomplete = transaction.onabort = resolve));
    return request.result;
  } catch {
    return undefined;
  }
}

export function keepUnsent(role, file) {
  const key = (draft.unsent[role] = crypto.getRandomValues(new Uint32Array(4)).join("-"));
  saveDraft();
  inStore((files) => files.put(file, key));
}

export function dropUnsent(role) {
  const key = draft.unsent[role];
  delete draft.unsent[role];
  saveDraft();
  if (key) inStore((files) => files.delete(key));
}

/** The file that a reload cut off, if there is one and it is still the chosen one. */
export async function unsentFile(role) {
  const key = draft.unsent[role];
  const file = key && (await inStore((files) => files.get(key)));
  return key === draft.unsent[role] ? file : undefined;
}

// A tab that was closed could not drop its copies. One that is still open has the files themselves.
inStore((files) => {
  const request = files.getAllKeys();
  request.onsuccess = () => {
    const own = Object.values(draft.unsent);
    for (const key of request.result) if (!own.includes(key)) files.delete(key);
  };
  return request;
});

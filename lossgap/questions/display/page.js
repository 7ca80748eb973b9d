// What a page can do beyond being read: search its drivers, open a family, and look up a row.
// It holds no data, so that one hash in the page's policy allows it.

const isOpen = (button) => button?.getAttribute("aria-expanded") === "true";

function setUpDrivers(list) {
  const search = list.querySelector("input");
  const all = list.querySelector(".all");
  const drivers = [...list.querySelectorAll("tbody")];

  function show() {
    const wanted = search?.value.trim().toLowerCase() ?? "";
    const matches = (row) => row.cells[0].textContent.toLowerCase().includes(wanted);
    let count = 0;
    drivers.forEach((driver, place) => {
      const [head, ...members] = driver.rows;
      const isLeading = place < Number(list.dataset.leading) || isOpen(all);
      const isShown = wanted ? [head, ...members].some(matches) : isLeading;
      const isFamilyOpen = isOpen(head.querySelector(".family"));
      driver.classList.toggle("folded", !isShown);
      for (const member of members) {
        member.classList.toggle("folded", !(isFamilyOpen || (wanted && matches(member))));
      }
      count += isShown;
    });
    if (search) {
      list.querySelector("[role=status]").textContent = `${count} of ${drivers.length} shown`;
    }
  }

  for (const button of list.querySelectorAll("button")) {
    button.disabled = false;
    button.setAttribute("aria-expanded", "false");
    button.addEventListener("click", () => {
      button.setAttribute("aria-expanded", !isOpen(button));
      show();
    });
  }
  search?.addEventListener("input", show);
  show();
}

// Gives the row's picture, or a sentence that says why there is none.
async function reasonsOf(job, by, row, width) {
  if (by === "number" && !/^\d+$/.test(row)) return "A row's number is a whole number, such as 0.";
  const path = by === "id" ? `rows.svg?id=${encodeURIComponent(row)}&` : `rows/${row}.svg?`;
  // The front page shows a report in a frame, and lends it a fetch that adds the key.
  const get = window.frameElement?.fetchBeside ?? fetch;
  try {
    const reply = await get(`${job}/${path}width=${width}`, { headers: { Accept: "image/svg+xml" } });
    if (!reply.ok) return (await reply.json()).detail.replace(/^(id|row): (.)/, (...m) => m[2].toUpperCase());
    return new DOMParser().parseFromString(await reply.text(), "image/svg+xml").documentElement;
  } catch {
    return "The rows are kept by the service, which cannot be reached from here. Open this report there.";
  }
}

function setUpLookUp(form) {
  const answer = document.getElementById("reasons");
  let latest = 0;
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    const turn = ++latest;
    const width = Math.min(Math.max(answer.clientWidth, 340), 760);
    const found = await reasonsOf(form.dataset.job, form.by.value, form.row.value.trim(), width);
    if (turn === latest) answer.replaceChildren(found);
  });
}

document.querySelectorAll(".drivers").forEach(setUpDrivers);
document.querySelectorAll(".look-up").forEach(setUpLookUp);
for (const controls of document.querySelectorAll(".controls")) controls.hidden = false;

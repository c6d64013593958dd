const form = document.querySelector("form");
const result = document.getElementById("result");
const boxes = [...form.querySelectorAll("[data-role]")];
const { a, b, seed, step } = form.elements;

const BUSY = '<p class="busy" role="status"><progress></progress>Working…</p>';
const SLOW = '<p class="busy">The model takes some seconds the first time it does a thing.</p>';
const FAILED =
  '<p class="problem" role="alert">No answer came. See the terminal that started this page.</p>';

const typed = new Set(); // the boxes that the user has changed since A did
const pending = new Map(); // each place's one request that still counts

function values() {
  const data = new FormData(form);
  return {
    ...Object.fromEntries(data),
    parts: data.getAll("parts"),
    with_decoder: data.has("with_decoder"),
    step: step.valueAsNumber,
    phrases: Object.fromEntries([...typed].map((box) => [box.dataset.role, box.value])),
  };
}

function clear(place) {
  pending.get(place)?.abort();
  place.replaceChildren();
}

// Shows an action's reply in `place` and returns it, unless the place was cleared meanwhile.
async function show(place, action) {
  clear(place);
  const request = new AbortController();
  pending.set(place, request);
  place.innerHTML = place === result ? BUSY + SLOW : BUSY;
  const reply = await fetch(`do/${action}`, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify({ ...values(), which: place.dataset.which }),
    signal: request.signal,
  })
    .then((response) => response.json())
    .catch(() => ({ html: FAILED }));
  if (request.signal.aborted) return null;
  place.innerHTML = reply.html; // the server escapes all text
  return reply;
}

function fillBoxes(phrases) {
  for (const box of boxes.filter((box) => !typed.has(box))) {
    box.value = phrases[box.dataset.role] ?? "";
    if (box === document.activeElement) box.select(); // so that the next key replaces it
  }
}

function read(which) {
  form.querySelectorAll(`[data-which=${which}]`).forEach(async (place) => {
    const reply = await show(place, place.dataset.shows);
    if (which === "A" && reply?.phrases) fillBoxes(reply.phrases);
  });
}

function act(action) {
  if (action !== "slide") step.value = 0;
  show(result, action);
}

function resample() {
  act("resample");
  if (seed.validity.valid) seed.stepUp();
}

// A result is of the inputs that made it, so it is made again or goes when one of them changes.
form.addEventListener("input", ({ target }) => {
  if (boxes.includes(target)) typed.add(target);
  if (target.closest("#edit")) return act("edit");
  if (target === step || (target.name === "parts" && step.valueAsNumber)) return act("slide");
  step.value = 0;
  clear(result);
  if (target === a) {
    typed.clear();
    fillBoxes({});
    for (const menu of form.querySelectorAll("#edit select")) menu.value = "";
    read("A");
  }
  if (target === b) read("B");
});

form.addEventListener("keydown", ({ key, target }) => {
  if (key === "Enter" && boxes.includes(target)) act("edit");
  if (key === "Enter" && target === seed) resample();
});
form.addEventListener("submit", (event) => event.preventDefault());
document.getElementById("swap").addEventListener("click", () => act("swap"));
document.getElementById("resample").addEventListener("click", resample);

result.addEventListener("click", async ({ target }) => {
  if (!target.matches(".copy")) return;
  const text = target.previousElementSibling;
  try {
    await navigator.clipboard.writeText(text.textContent);
    for (const button of result.querySelectorAll(".copy")) button.textContent = "Copy";
    target.textContent = "Copied";
  } catch {
    getSelection().selectAllChildren(text);
    target.textContent = "Selected: copy it by hand";
  }
});

read("A");
read("B");

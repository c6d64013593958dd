const form = document.querySelector("form");
const result = document.getElementById("result");
const boxes = [...form.querySelectorAll("[data-role]")];
const menus = [...form.querySelectorAll("#edit select")];
const undo = document.getElementById("undo");
const { a, b, seed, step, aims, distance } = form.elements;

const WORKING = '<p role="status"><progress></progress>Working…</p>';
const SLOW = "<p>The model takes some seconds the first time it does a thing.</p>";
const SLOW_T5 =
  "<p>T5 is proposing phrases. Its first use downloads it, which can take minutes: " +
  "the terminal that started this page shows the progress.</p>";
const FAILED =
  '<p class="problem" role="alert">No answer came. See the terminal that started this page. ' +
  '<button type="button" class="retry">Try again</button></p>';
const TYPING_PAUSE = 250; // milliseconds; a slow result isn't made again for every key

const typed = new Set(); // the boxes that the user has changed
const pending = new Map(); // each place's one request that still counts
const seen = new Set(); // the candidates that Resample has shown
let sentence = a.value; // A, before the latest key
let found = {}; // A's own phrases, once the parser has answered
let shown = { action: "edit" }; // what the result is of, so that it can be made again

function values() {
  const data = new FormData(form);
  return {
    ...Object.fromEntries(data),
    parts: data.getAll("parts"),
    with_decoder: data.has("with_decoder"),
    step: step.valueAsNumber,
    aims: data.has("aims"),
    distance: distance?.valueAsNumber ?? 0,
    phrases: Object.fromEntries([...typed].map((box) => [box.dataset.role, box.value])),
  };
}

// Shows an action's reply in `place` and returns it, unless a newer request came meanwhile.
async function show(place, { action, ...more }, pause = 0) {
  pending.get(place)?.abort();
  const request = new AbortController();
  pending.set(place, request);
  showBusy(place, action);
  if (pause) await new Promise((resolve) => setTimeout(resolve, pause));
  const reply = await fetch(`do/${action}`, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify({ ...values(), ...more }),
    signal: request.signal,
  })
    .then((response) => response.json())
    .catch(() => ({ html: FAILED }));
  if (request.signal.aborted) return null;
  place.innerHTML = reply.html; // the server escapes all text
  return reply;
}

// The old result stays under the sign, faded and out of reach, until the new one comes.
function showBusy(place, action) {
  if (place !== result) return (place.innerHTML = `<div class="busy">${WORKING}</div>`);
  result.querySelector(".busy")?.remove();
  for (const old of result.children) old.inert = true;
  const why = action === "resample" && values().prior === "context" ? SLOW_T5 : SLOW;
  result.insertAdjacentHTML("afterbegin", `<div class="busy">${WORKING}${why}</div>`);
  result.scrollTop = 0;
}

function fillBoxes(phrases) {
  found = phrases;
  for (const box of boxes.filter((box) => !typed.has(box))) {
    box.value = phrases[box.dataset.role] ?? "";
    if (box === document.activeElement) box.select(); // so that the next key replaces it
  }
  markEdit();
}

function isChanged(control) {
  if (menus.includes(control)) return control.value !== "";
  return typed.has(control) && control.value !== found[control.dataset.role];
}

function markEdit() {
  for (const control of [...boxes, ...menus]) control.classList.toggle("changed", isChanged(control));
  if (undo) undo.disabled = !form.querySelector(".changed");
}

function dropEdit() {
  typed.clear();
  for (const menu of menus) menu.value = "";
  fillBoxes(found);
}

// Fills a place that shows a sentence's roles or attention.
async function read(place) {
  const { shows, which } = place.dataset;
  const reply = await show(place, { action: shows, which });
  if (which === "A" && reply?.phrases) fillBoxes(reply.phrases);
}

function readSentence(which) {
  form.querySelectorAll(`[data-which=${which}]`).forEach(read);
}

// Makes the result, and asks again for whatever got no answer last time.
async function act(what, pause = 0) {
  form.querySelectorAll("[data-shows]:has(.retry)").forEach(read);
  shown = what;
  if (what.action !== "slide") step.value = 0;
  const reply = await show(result, what, pause);
  for (const text of reply?.candidates ?? []) seen.add(text);
}

function resample() {
  act({ action: "resample", seed: seed.value, seen: [...seen] });
  if (seed.validity.valid) seed.stepUp();
}

// The user's edit stays while A is being corrected. It goes when most of A's words go at once,
// as when another sentence is pasted or typed over it.
function changeA() {
  const [before, after] = [sentence, a.value].map((text) => text.match(/[\p{L}\p{N}]+/gu) ?? []);
  sentence = a.value;
  if (before.filter((word) => after.includes(word)).length < before.length / 2) {
    dropEdit();
    seen.clear();
    if (shown.action === "resample") shown = { action: "edit" }; // its draws were for the old one
  }
  for (const box of boxes.filter((box) => !isChanged(box))) typed.delete(box);
  fillBoxes({});
  readSentence("A");
}

// The result is always that of the controls as they stand, so it is made again when one changes.
form.addEventListener("input", ({ target }) => {
  if (target === seed) return seen.clear(); // so that a typed seed always gives the same draws
  if (target === step) return act({ action: "slide" });
  if (target === distance) {
    aims.checked = true;
    form.querySelector("#dial output").value = distance.valueAsNumber.toFixed(2);
    return act(shown, TYPING_PAUSE);
  }
  if (boxes.includes(target)) typed.add(target);
  if (boxes.includes(target) || menus.includes(target)) {
    markEdit();
    return act({ action: "edit" });
  }
  if (target === a) changeA();
  if (target === b) readSentence("B");
  if (distance) form.querySelector("#dial").disabled = values().prior !== "context";
  act(shown, target === a || target === b ? TYPING_PAUSE : 0);
});

form.addEventListener("keydown", ({ key, target }) => {
  if (key === "Enter" && boxes.includes(target)) act({ action: "edit" });
  if (key === "Enter" && target === seed) resample();
});
form.addEventListener("submit", (event) => event.preventDefault());
document.getElementById("swap").addEventListener("click", () => act({ action: "swap" }));
document.getElementById("resample").addEventListener("click", resample);
undo?.addEventListener("click", () => {
  dropEdit();
  act(shown);
});
document.addEventListener("click", ({ target }) => {
  if (target.matches(".retry")) act(shown);
});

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

readSentence("A");
readSentence("B");

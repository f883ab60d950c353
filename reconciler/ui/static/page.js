// Keeps a page current, and works its buttons and keys.

import { morph } from "./morph.js";
import { busy, isMeant, markButtons, whileChanging } from "./presses.js";
import { boxOf, keepTyped } from "./questions.js";
import { arrange, holdStill, sortByNeed, takeOrder } from "./rows.js";
import { isAtEnd, jump, knownPart, offerJumps } from "./transcript.js";

const LOST = "Not live: heartbeats ui does not answer. Start it again and open its new address.";
const main = document.querySelector("main");
let timer;
let newest = 0;

async function refresh() {
  clearTimeout(timer);
  if (!main.dataset.refresh || document.hidden) return;
  const [turn, began] = [++newest, performance.now()];
  const page = await fetchPage();
  if (turn !== newest) return;
  document.body.classList.toggle("lost", !page);
  if (page) show(page);
  else report(LOST);
  // A large page is asked for less often, so that watching it never keeps the computer busy.
  const wait = Math.max(main.dataset.refresh * 1000, (performance.now() - began) * 5);
  timer = setTimeout(refresh, Math.min(wait, 15000));
}

async function fetchPage() {
  try {
    const address = new URL(location);
    if (knownPart()) address.searchParams.set("known", knownPart());
    const answer = await fetch(address);
    const page = new DOMParser().parseFromString(await answer.text(), "text/html");
    return page.getElementById("main") && page;
  } catch {
    return null;
  }
}

function show(page) {
  const [fresh, focused] = [page.querySelector("main"), document.activeElement];
  // A page that could not be shown is tried again.
  if (page.querySelector("[role=alert]")) fresh.dataset.refresh = main.dataset.refresh;
  const nearby = focused.closest(".job")?.querySelector(".name") ?? main;
  const follows = isAtEnd();
  takeOrder(page);
  arrange(page);
  keepTyped(page, (question) => [...question.querySelectorAll("button")].some(({ id }) => busy.has(id)));
  markButtons(page);
  holdStill();
  const isCurrent = whileChanging(() => morph(main, fresh));
  offerJumps(document);
  if (follows && isCurrent && knownPart()) jump(1);
  if (!isCurrent) main.dataset.refresh ||= 1;
  if (!focused.isConnected) nearby.focus({ preventScroll: true });
  document.title = page.title;
  report(isCurrent ? (main.dataset.refresh ? "Live" : "") : "Live, except the selected text");
}

function report(text) {
  const link = document.getElementById("link");
  if (link.textContent !== text) link.textContent = text;
}

async function act(button) {
  busy.add(button.id);
  markButtons(document);
  try {
    const box = boxOf(button);
    const body = box && new URLSearchParams({ text: box.value });
    const answer = await fetch(button.dataset.post, { method: "POST", body, headers: { Accept: "text/plain" } });
    if (box && answer.ok) box.value = "";
    toast(answer.status === 403 ? LOST : await answer.text(), answer.status === 200);
  } catch {
    toast(LOST, false);
  }
  await refresh();
  busy.delete(button.id);
  markButtons(document);
}

function toast(text, isFine) {
  const note = Object.assign(document.createElement("p"), { textContent: text });
  document.getElementById("toast").replaceChildren(note);
  if (isFine) setTimeout(() => note.remove(), 5000);
  else note.className = "problem";
}

document.addEventListener("click", (event) => {
  const { target } = event;
  if (!target.closest("#toast")) document.querySelector("#toast .problem")?.remove();
  if (isMeant(event)) act(target);
  if (target.dataset.open) document.getElementById(target.dataset.open).showModal();
});

document.addEventListener("keydown", (event) => {
  if (event.key === "Escape") document.getElementById("toast").replaceChildren();
  if (event.repeat && event.target.dataset.post && event.key === "Enter") event.preventDefault();
});

// A second yes would be refused as stale, and hide the outcome of the first.
document.addEventListener("submit", (event) => {
  if (event.submitter.formMethod === "dialog") return;
  event.submitter.textContent = event.submitter.dataset.busy ?? event.submitter.textContent;
  for (const button of event.target.querySelectorAll("button")) button.disabled = true;
});

// Whoever comes back to the tab is pointing at nothing, and wants the trouble first.
document.addEventListener("visibilitychange", async () => {
  await refresh();
  if (!document.hidden && !document.querySelector(".job:hover")) sortByNeed();
});

if (main.dataset.refresh) {
  report("Live");
  timer = setTimeout(refresh, main.dataset.refresh * 1000);
}

// Checks the text as it is typed, has it kept, and saves it. The page is left only once it is
// saved, so a refusal costs neither the cursor nor undo.

import { confirmChoices, merge, stopAsking } from "./merge.js";

const GONE = "heartbeats ui does not answer. Start it again and open its new address.";
const form = document.getElementById("editor");
const text = form.elements.text;
const [gutter, findings, refusal, restored] = ["gutter", "findings", "refusal", "restored"].map((id) =>
  document.getElementById(id),
);
let base = JSON.parse(document.getElementById("base").textContent);
let draft = form.dataset.draft;
/** The text that would come back if the page were closed now. */
let kept = text.value;
/** Each time the base was changed, so that undo and redo can take it along with the text. */
const rebasings = [];
let queue = Promise.resolve();
let timer;
let shown;
let isSaving = false;

/** One at a time, since each names the draft that the last one left. A failure has `trouble`. */
function send(url) {
  clearTimeout(timer);
  return (queue = queue.then(async () => {
    const sent = text.value;
    const answer = await post(url, new URLSearchParams({ text: sent, base, draft }));
    if ("draft" in answer) [draft, kept] = [answer.draft, sent];
    showFindings(answer);
    return { ...answer, sent };
  }));
}

async function post(url, body) {
  try {
    const answer = await fetch(url, { method: "POST", body, headers: { Accept: "text/plain" } });
    if (answer.ok) return await answer.json();
    return { trouble: answer.status === 403 ? GONE : await answer.text() };
  } catch {
    return { trouble: GONE };
  }
}

function advice(trouble) {
  return text.value === kept ? trouble : `${trouble} Copy your text before you leave.`;
}

function showFindings({ findings: html, trouble }) {
  if (trouble) {
    const note = { className: "note problem", textContent: `Not checked. ${advice(trouble)}` };
    findings.replaceChildren(Object.assign(document.createElement("p"), note));
  } else if (html !== shown) {
    findings.replaceChildren(...new DOMParser().parseFromString(html, "text/html").body.childNodes);
  }
  shown = html;
}

const check = () => send(form.dataset.check);

async function save(query = "") {
  const answer = await send(form.action);
  if (answer.plan) {
    base = answer.sent;
    restored.hidden = true;
    if (text.value === answer.sent) location.assign(answer.plan + query);
    else check();
  } else if ("disk" in answer) {
    const merged = await merge(text.value, base, answer.disk);
    if (merged === null) return;
    rewrite(merged, answer.disk);
    await save("&merged");
  } else {
    refusal.querySelector("span span").textContent = answer.refusal ?? advice(answer.trouble);
    refusal.hidden = false;
    text.focus({ preventScroll: true });
  }
}

/** As one step of the browser's own undo, which only `execCommand` can add to. */
function rewrite(fresh, freshBase) {
  const [old, { selectionStart, scrollTop }] = [text.value, text];
  if (fresh !== old) {
    text.focus({ preventScroll: true });
    text.select();
    document.execCommand(fresh ? "insertText" : "delete", false, fresh);
    const isBefore = fresh.startsWith(old.slice(0, selectionStart));
    const cursor = Math.max(selectionStart + (isBefore ? 0 : fresh.length - old.length), 0);
    text.setSelectionRange(cursor, cursor);
    text.scrollTop = scrollTop;
  }
  rebasings.push({ historyUndo: [old, base], historyRedo: [fresh, freshBase] });
  base = freshBase;
}

function numberLines() {
  gutter.textContent = text.value.split("\n").map((_, index) => index + 1).join("\n");
  gutter.scrollTop = text.scrollTop;
}

function goToLine(number) {
  const end = text.value.split("\n", number).join("\n").length;
  text.focus();
  text.setSelectionRange(end, end);
  text.scrollTop = (number - 4) * parseFloat(getComputedStyle(text).lineHeight);
}

text.addEventListener("input", ({ inputType }) => {
  const undone = rebasings.findLast((step) => step[inputType]?.[0] === text.value);
  if (undone) base = undone[inputType][1];
  stopAsking();
  numberLines();
  clearTimeout(timer);
  timer = setTimeout(check, 300);
});
text.addEventListener("scroll", () => (gutter.scrollTop = text.scrollTop));
text.addEventListener("change", check);
findings.addEventListener("click", ({ target }) => target.dataset.line && goToLine(+target.dataset.line));

document.getElementById("discard").addEventListener("click", async () => {
  const answer = await check();
  if (answer.trouble) return;
  const disk = answer.disk ?? base;
  rewrite(disk, disk);
  restored.hidden = true;
  check();
});

document.addEventListener("keydown", (event) => {
  if (event.key === "s" && (event.ctrlKey || event.metaKey)) {
    event.preventDefault();
    form.requestSubmit();
  }
});
form.addEventListener("submit", async (event) => {
  event.preventDefault();
  if (isSaving) return confirmChoices();
  [isSaving, refusal.hidden] = [true, true];
  await save().finally(() => (isSaving = false));
});
addEventListener("focus", check);
addEventListener("pageshow", ({ persisted }) => persisted && check());
addEventListener("beforeunload", (event) => {
  if (text.value === kept) return;
  check();
  event.preventDefault();
});

numberLines();
// A job's Edit link names the job.
const key = `${location.hash.slice(1)}:`;
const line = text.value.split("\n").findIndex((line) => /^\s/.test(line) && line.trim().startsWith(key));
if (location.hash && line >= 0) goToLine(line + 1);

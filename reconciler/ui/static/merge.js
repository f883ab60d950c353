// Joins the typed text with a change on disk, and asks about the lines that both changed.

import { diff3Merge } from "./vendor/node-diff3-4.0.0.js";

const [panel, overlaps, model] = ["conflict", "overlaps", "overlap"].map((id) => document.getElementById(id));
let answer;

/** Resolves to the joined text, or to null if the person went back to typing. */
export async function merge(mine, base, theirs) {
  const regions = diff3Merge(...[mine, base, theirs].map((text) => text.split("\n")));
  const conflicts = regions.flatMap((region) => region.conflict ?? []);
  if (conflicts.length && !(await ask(conflicts))) return null;
  const chosen = [...overlaps.querySelectorAll(":checked")].map((choice) => [...choice.value]);
  const lines = regions.flatMap(({ ok, conflict }) => ok ?? chosen.shift().flatMap((side) => conflict[side]));
  return lines.join("\n");
}

export function stopAsking(isChosen = false) {
  panel.hidden = true;
  answer?.(isChosen);
}

function ask(conflicts) {
  overlaps.replaceChildren(...conflicts.map(question));
  panel.hidden = false;
  panel.scrollIntoView({ block: "nearest" });
  return new Promise((resolve) => (answer = resolve));
}

function question(conflict, number) {
  const part = model.content.cloneNode(true);
  part.querySelector("legend").textContent = `At line ${conflict.aIndex + 1} of your text`;
  for (const side of part.querySelectorAll("pre")) side.textContent = conflict[side.dataset.side].join("\n");
  for (const choice of part.querySelectorAll("input")) choice.name = `overlap-${number}`;
  return part;
}

export function confirmChoices() {
  if (panel.hidden) return;
  if ([...overlaps.querySelectorAll("[required]")].every((choice) => choice.reportValidity())) stopAsking(true);
}

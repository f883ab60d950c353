// Makes the page match a fresh copy of itself, leaving focus, selection and typed text alone.

import { Idiomorph } from "./vendor/idiomorph-0.8.0.js";

const OURS = ["style", "data-held"];

/** Returns false if something was left out of date because it is selected. */
export function morph(old, fresh) {
  const selection = getSelection();
  const selected = selection.isCollapsed ? null : selection.getRangeAt(0).commonAncestorContainer;
  [old, fresh].forEach(dropGaps);
  if (selected?.contains(old)) return old.isEqualNode(fresh);
  let isCurrent = true;
  const mayChange = (isSelected) => (isSelected ? (isCurrent = false) : true);
  Idiomorph.morph(old, fresh, {
    callbacks: {
      beforeNodeMorphed: (node, model) =>
        !model.hasAttribute?.("data-known") && !node.isEqualNode(model) && mayChange(node === selected),
      beforeNodeRemoved: (node) => mayChange(node.contains(selected)),
      beforeAttributeUpdated: (name) => !OURS.includes(name),
    },
  });
  return isCurrent;
}

// Idiomorph would pair up the blanks between parts and move the parts, which ends a selection.
function dropGaps(root) {
  for (const parent of new Set([...root.querySelectorAll("[id]")].map((part) => part.parentNode))) {
    for (const node of [...parent.childNodes]) {
      if (node.nodeType === Node.TEXT_NODE && !node.data.trim()) node.remove();
    }
  }
}

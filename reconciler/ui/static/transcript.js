// A run's transcript. It follows new output for as long as it is scrolled to its end.

const box = () => document.getElementById("pieces");

/** Where the last piece starts. The earlier ones cannot change, and are not sent again. */
export const knownPart = () => box()?.lastElementChild?.dataset.start;

export function isAtEnd() {
  return Boolean(box()) && box().scrollHeight - box().scrollTop - box().clientHeight < 30;
}

export function offerJumps(page) {
  page.getElementById("jumps")?.classList.toggle("idle", !box() || box().scrollHeight <= box().clientHeight);
}

/** Again over the next frames, since a piece gets its true height only once it is in view. */
export function jump(share, frames = 3) {
  box().scrollTop = share * box().scrollHeight;
  if (frames) requestAnimationFrame(() => jump(share, frames - 1));
}

document.addEventListener("click", ({ target }) => target.dataset.jump && jump(+target.dataset.jump));
if (box()?.hasAttribute("data-follows")) jump(1);
offerJumps(document);

// The boxes in which questions are answered. What is typed stays until it is sent or dismissed.

export const boxOf = (part) => part.closest(".question")?.querySelector("textarea");

/** For a fresh copy of the page, which no longer has a question that was settled meanwhile. */
export function keepTyped(page, isSending) {
  const list = page.getElementById("questions");
  for (const [place, question] of [...document.querySelectorAll(".question")].entries()) {
    if (!boxOf(question).value || page.getElementById(question.id)) continue;
    const copy = page.importNode(question, true);
    // A page that could not be shown says nothing about the question.
    if (!list) page.querySelector("main").prepend(copy);
    else list.insertBefore(copy, list.children[place] ?? null);
    copy.classList.toggle("closed", Boolean(list) && !isSending(question));
  }
}

document.addEventListener("click", ({ target }) => {
  if (!target.hasAttribute("data-dismiss")) return;
  boxOf(target).value = "";
  target.closest(".question").hidden = true;
});

addEventListener("beforeunload", (event) => {
  if ([...document.querySelectorAll(".question textarea")].some((box) => box.value)) event.preventDefault();
});

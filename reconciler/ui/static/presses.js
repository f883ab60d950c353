// Which clicks count. A press is for what the person saw: a button that has just come, or has slid
// under the pointer, rests for longer than a double click takes, and a press that began then is void.

const REST = 1000;
const buttonsOf = (page) => [...page.querySelectorAll("[data-post]")];
/** By a button's id. */
export const busy = new Set();
/** Until when, by what the button would do. */
const resting = new Map();
let point = [-1, -1];
let begunOn;

const isReady = (button) => !busy.has(button.id) && !(resting.get(button.dataset.post) > performance.now());
const underPointer = () => document.elementFromPoint(...point)?.dataset.post;

export function markButtons(page) {
  for (const button of buttonsOf(page)) button.ariaDisabled = isReady(button) ? null : "true";
}

/** Returns what `change` does. */
export function whileChanging(change) {
  const [known, pointed] = [new Set(buttonsOf(document).map((each) => each.dataset.post)), underPointer()];
  const [result, under] = [change(), underPointer()];
  for (const { post } of buttonsOf(document).map((each) => each.dataset)) {
    if (known.has(post) && (post !== under || post === pointed)) continue;
    resting.set(post, performance.now() + REST);
    setTimeout(() => markButtons(document), REST + 20);
  }
  markButtons(document);
  return result;
}

/** `detail` is 0 for a key, and above 1 where the browser itself sees a double click. */
export function isMeant({ target, detail }) {
  const { post } = target.dataset;
  return Boolean(post) && isReady(target) && (detail === 0 || (detail === 1 && begunOn === post));
}

document.addEventListener("pointermove", ({ x, y }) => (point = [x, y]));
document.addEventListener("pointerdown", ({ target, x, y }) => {
  point = [x, y];
  begunOn = isReady(target) ? target.dataset.post : undefined;
});

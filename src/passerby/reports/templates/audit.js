// Marks on the audit page, and the accuracy that follows from them.

const $ = (selector, within = document) => within.querySelector(selector);
const cases = [...document.querySelectorAll(".case")];
const totals = $("main").dataset;
const STORE = `passerby-audit-${totals.key}`;
const Z = 1.96; // for 95% confidence
const MARKS = { r: "right", w: "wrong", u: "" };
const MOVES = { ArrowUp: -1, ArrowDown: 1, k: -1, j: 1 };

// How many of one kind are wrong: the estimate, and the ends of Wilson's interval.
function wrongAmong(kind) {
  const marked = document.querySelectorAll(`.${kind}[data-mark]:not([data-mark=""])`).length;
  const wrong = document.querySelectorAll(`.${kind}[data-mark="wrong"]`).length;
  $(`#${kind} b`).textContent = wrong;
  $(`#${kind} span`).textContent = `of ${marked} ${kind === "counted" ? "" : "doubtful "}checked`;
  const total = Number(totals[kind]);
  if (!marked) return total ? null : [0, 0, 0];
  const middle = (wrong + Z * Z / 2) / (marked + Z * Z);
  const half = Z * Math.sqrt(wrong * (marked - wrong) / marked + Z * Z / 4) / (marked + Z * Z);
  return [wrong / marked, middle - half, middle + half].map(share => share * total);
}

function score() {
  const [extra, missed] = ["counted", "doubtful"].map(wrongAmong);
  const counted = Number(totals.counted);
  if (!extra || !missed || !(counted + missed[0])) {
    $("#accuracy").textContent = "\u2013";
    $("#margin").textContent = !extra ? "mark a counted crossing" : missed ? "" : "mark a doubtful one too";
    return;
  }
  const accuracy = (wrong, lost) => 100 * (counted - wrong) / (counted + lost) || 0;
  const best = accuracy(extra[0], missed[0]);
  // The two samples are independent, so their margins add as squares.
  const [up, down] = [1, 2].map(end =>
    Math.hypot(accuracy(extra[end], missed[0]) - best, accuracy(extra[0], missed[end]) - best));
  $("#accuracy").textContent = `${Math.round(best)}%`;
  $("#margin").textContent = `from ${Math.max(Math.round(best - down), 0)} to ${Math.min(Math.round(best + up), 100)}%`;
}

function show(card, value) {
  card.dataset.mark = value;
  for (const button of card.querySelectorAll("button")) button.setAttribute("aria-pressed", button.value === value);
}

function mark(card, value) {
  show(card, value);
  score();
  if (value) go(cases.indexOf(card) + 1);
  localStorage.setItem(STORE, JSON.stringify(cases.map(each => each.dataset.mark)));
}

let current;

function go(index) {
  current = cases[Math.min(Math.max(index, 0), cases.length - 1)];
  current.focus({ preventScroll: true });
  current.scrollIntoView({ block: "nearest" });
}

if (cases.length) {
  document.onkeydown = event => {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
    if (Object.hasOwn(MARKS, key)) mark(current, MARKS[key]);
    else if (Object.hasOwn(MOVES, key)) go(cases.indexOf(current) + MOVES[key]);
    else return;
    event.preventDefault();
  };
  for (const card of cases) {
    card.addEventListener("focusin", () => (current = card));
    for (const button of card.querySelectorAll("button")) button.onclick = () => mark(card, button.value);
  }
  score();
  go(0);
  const saved = JSON.parse(localStorage.getItem(STORE)) ?? []; // last, as a browser may forbid it
  cases.forEach((card, index) => show(card, saved[index] ?? ""));
  score();
  go(cases.findIndex(card => !card.dataset.mark));
}

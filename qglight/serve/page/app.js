// The page's screens, and its keys. The quiz's id is in the address, so a reload comes back to it.

import { length } from "./cards.js";
import { $, prompt, say, sentence } from "./dom.js";
import { drafts } from "./drafts.js";
import { discard, list, rename } from "./list.js";
import { Review } from "./review.js";
import { json, request } from "./server.js";
import { aim, drop, gather, takeBack } from "./sources.js";

const form = $("new");
let quiz, review, selected, polling, lost;
let queue = Promise.resolve();
let keys = queue;

// Tasks take turns. One that is `quiet` was not asked for, and leaves the last message standing.
function attempt(task, quiet = false) {
  queue = queue.then(async () => {
    try {
      if (!quiet) say("");
      await task();
    } catch (error) {
      if (error.status === 409) await open().catch(() => {});
      if (error.status === 401) show("login");
      const advice = error.status === 409 ? " This is how it stands now. What you typed is still here: try again." : "";
      if (error.status !== 401 || sessionStorage.getItem("token")) say(error.status === 401 ? "That is not the token." : error.message + advice, true);
    }
  });
}

function poll(task, wait, quiet) {
  clearTimeout(polling);
  const address = location.hash;
  polling = setTimeout(() => attempt(() => address === location.hash && task(), quiet), wait);
}

function show(...ids) {
  for (const id of ["login", "start", "quiz", "working", "failed", "review", "tools"]) $(id).hidden = !ids.includes(id);
}

async function open() {
  clearTimeout(polling);
  review = undefined;
  $("left-out").replaceChildren();
  const id = location.hash.slice(1);
  if (!id) return start();
  poll(open, 2000); // in case the server is starting again
  quiz = await json("GET", `/${encodeURIComponent(id)}`).catch(async (error) => {
    if (error.status) clearTimeout(polling);
    if (error.status && error.status !== 401) await start();
    throw error;
  });
  clearTimeout(polling);
  present();
}

// A quiz can be reviewed from its first item on.
function present() {
  const { id, state, entries, plan, notes, waiting, progress } = quiz;
  const reviewed = state === "ready" || entries.length > 0;
  entitle();
  $("focus").textContent = plan.focus && `Focus: ${plan.focus.split(/\s*\n\s*/).join("; ")}`;
  $("notes").textContent = notes.map(sentence).join(" ");
  $("take-back").hidden = !drafts.get(`${id}/pasted`);
  $("stage").textContent = waiting ? "Waiting for its turn" : "Writing questions" + (reviewed ? ". You can review these meanwhile." : "");
  $("cancel").textContent = reviewed ? "Stop here" : "Cancel";
  $("working").querySelector("progress").value = progress;
  show("quiz", state, ...(reviewed ? ["review", "tools"] : []));
  if (state === "ready") drafts.delete(`${id}/pasted`);
  if (state === "working") poll(follow, 500, true);
  if (review) review.update(quiz);
  else if (reviewed) review = new Review(quiz, attempt);
}

async function follow() {
  poll(follow, 2000, true); // in case the server is starting again
  const found = await json("GET", `/${quiz.id}`).catch((error) => {
    if (error.status) clearTimeout(polling);
    lost = error.message;
    throw error;
  });
  clearTimeout(polling);
  if ($("message").textContent === lost) say("");
  if (review && found.state === "ready") say(`The questions are now in the text's order.${found.notes.length ? " There is a note above them." : ""}`);
  quiz = found;
  steadily(present);
}

// The card in hand stays where it is on the screen, while others come and move around it.
function steadily(change) {
  const inSight = (card) => card && card.getBoundingClientRect().bottom > 0 && card.getBoundingClientRect().top < innerHeight;
  const held = review?.touched && [document.activeElement.closest("article"), ...$("cards").children].find(inSight);
  const top = held && held.getBoundingClientRect().top;
  change();
  if (held?.isConnected) scrollBy(0, held.getBoundingClientRect().top - top);
}

function entitle() {
  $("name").textContent = quiz.title || quiz.opening || quiz.name + (quiz.more.length ? ` and ${quiz.more.length} more` : "");
  document.title = `${$("name").textContent} · qglight`;
}

async function start() {
  const [quizzes, destination] = await Promise.all([json("GET", ""), json("GET", "/destination")]);
  $("destination").textContent = destination
    ? `Your document's text is sent to ${destination}, which writes the questions.`
    : "Your document stays on the machine that serves this page.";
  document.title = "qglight";
  list(quizzes, attempt, start);
  show("start");
  if (quizzes.some(({ state }) => state === "working")) poll(start, 1500, true);
}

async function make() {
  const { count, choices } = form.elements;
  const { body, query, sent } = await gather();
  const plan = [["count", count.value], ["choices", choices.value], ...new FormData(form).getAll("kind").map((kind) => ["kind", kind])];
  const { id } = await json("POST", `?${new URLSearchParams([...query, ...plan])}`, body);
  sent(id);
  location.hash = id;
}

// What has arrived is kept. If nothing has, the quiz goes.
async function cancel() {
  if ($("working").hidden) return; // it was finished meanwhile
  await request("POST", `/${quiz.id}/stop`);
  await follow();
  if (review) return;
  takeBack(quiz);
  await discard(quiz.id);
  location.replace("#");
}

const cardOf = (paragraph) => paragraph.closest("article") && Number(paragraph.closest("article").id.slice("entry-".length));

function ask({ paragraph, before, words }) {
  const [asked, after, start] = [review, cardOf(paragraph), length(before)];
  getSelection().removeAllRanges();
  attempt(async () => {
    say("Writing a question…");
    const spare = await asked.ask({ passage: Number(paragraph.dataset.number), start, end: start + length(words) });
    await asked.insert(spare, after);
    say("");
  });
}

// Without a mouse, the words are typed.
function askByTyping(paragraph) {
  const [asked, after] = [review, cardOf(paragraph)];
  prompt($("asking"), "", async (words) => {
    const spare = await asked.ask({ passage: Number(paragraph.dataset.number), words });
    return () => attempt(() => asked === review && asked.insert(spare, after));
  });
}

document.onselectionchange = () => {
  const range = getSelection().rangeCount && getSelection().getRangeAt(0);
  const holder = range && range.commonAncestorContainer;
  const paragraph = holder && (holder.closest ? holder : holder.parentElement)?.closest(".passage");
  selected = undefined;
  if (paragraph && range.toString().trim()) {
    const before = new Range();
    before.setStart(paragraph, 0);
    before.setEnd(range.startContainer, range.startOffset);
    selected = { paragraph, before: before.toString(), words: range.toString() };
    $("ask").textContent = `Ask about “${selected.words.trim().slice(0, 40)}”`;
  }
  $("ask").hidden = !selected;
};

document.onkeydown = (event) => {
  const key = event.key.toLowerCase();
  const command = event.ctrlKey || event.metaKey;
  if (!review || event.target.closest("form, select, dialog") || event.altKey || (command && key !== "z")) return;
  if (event.repeat && !key.startsWith("arrow")) return;
  const act = (name) => () => review.focused !== undefined && review.actions(review.focused)[name]();
  const paragraph = event.target.closest(".passage") ?? event.target.closest("article")?.querySelector(".passage");
  const inCards = !event.target.closest("#whole, .passage") && !event.shiftKey;
  const action = {
    arrowdown: inCards && (() => review.move(1)),
    arrowup: inCards && (() => review.move(-1)),
    k: act("keep"),
    e: act("edit"),
    x: () => act(review.entry(review.focused)?.status === "rejected" ? "restore" : "reject")(),
    r: act("replace"),
    f: act("flip"),
    a: () => (selected ? ask(selected) : paragraph && askByTyping(paragraph)),
    [command ? "z" : "u"]: () => attempt(() => review.undo()),
  }[key];
  if (action) {
    event.preventDefault();
    // It acts on the card that the keys before it leave in focus, unless they have opened an editor.
    keys = keys.then(() => queue).then(() => review && !document.activeElement.closest("form") && action());
  }
};

for (const name of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(name, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    document.body.classList.toggle("dragging", name === "dragover");
    if (name !== "drop") return;
    if ($("start").hidden) say("To make another quiz, drop the files on the first page.", true);
    else drop(event.dataTransfer);
  });
}

// The second click of a double click would land on whatever the first put there. Undo is meant to be repeated.
const once = (event) => {
  if (event.detail < 2 || !event.target.closest("button:not(#undo)")) return;
  event.preventDefault();
  event.stopPropagation();
};
document.addEventListener("click", once, true);

form.onsubmit = (event) => {
  event.preventDefault();
  const submit = form.querySelector("button.main");
  submit.disabled = true;
  attempt(() => make().finally(() => (submit.disabled = false)));
};
$("login").onsubmit = (event) => {
  event.preventDefault();
  sessionStorage.setItem("token", event.target.elements.token.value.trim());
  attempt(open);
};
$("ask").onpointerdown = (event) => event.preventDefault(); // or the selection would go first
$("ask").onclick = () => selected && ask(selected);
$("undo").onclick = () => attempt(() => review.undo());
$("export").onclick = () => attempt(() => review.export($("format").value));
$("cancel").onclick = () => attempt(cancel);
$("take-back").onclick = () => {
  takeBack(quiz);
  location.hash = "";
};
$("again").onclick = () => aim(form.elements.topics.value || quiz.plan.focus);
$("rename").onclick = () => {
  const refresh = async () => {
    quiz.title = (await json("GET", `/${quiz.id}`)).title;
    entitle();
  };
  rename(quiz.id, $("name").textContent, () => attempt(refresh));
};
window.onhashchange = () => attempt(open);
attempt(open);

// The page's screens, and its keys. The quiz's id is in the address, so a reload comes back to it.

import { button, element, length } from "./cards.js";
import { Review } from "./review.js";
import { download, json, request } from "./server.js";

const MAX_UPLOAD = 50 * 2 ** 20;
const $ = (id) => document.getElementById(id);
const form = $("new");
let review, selected, polling;
let queue = Promise.resolve();
let keys = queue;

function say(text, error = false) {
  Object.assign($("message"), { textContent: text, className: error ? "error" : "" });
}

function attempt(task) {
  queue = queue.then(async () => {
    try {
      say("");
      await task();
    } catch (error) {
      if (error.status === 409) await open().catch(() => {});
      if (error.status === 401) show("login");
      if (error.status !== 401 || sessionStorage.getItem("token")) say(error.status === 401 ? "That is not the token." : error.message, true);
    }
  });
}

function show(...ids) {
  for (const id of ["login", "start", "quiz", "working", "failed", "review", "tools"]) $(id).hidden = !ids.includes(id);
}

async function open() {
  clearTimeout(polling);
  review = undefined;
  const id = location.hash.slice(1);
  if (!id) return start();
  polling = setTimeout(() => attempt(open), 2000); // in case the server is starting again
  const quiz = await json("GET", `/${encodeURIComponent(id)}`).catch(async (error) => {
    if (error.status) clearTimeout(polling);
    if (error.status && error.status !== 401) await start();
    throw error;
  });
  clearTimeout(polling);
  $("name").textContent = quiz.name;
  $("notes").textContent = quiz.notes.map((note) => note[0].toUpperCase() + note.slice(1)).join(" ");
  if (quiz.state === "ready") {
    show("quiz", "review", "tools");
    review = new Review(quiz, attempt);
  } else {
    show("quiz", quiz.state);
    $("working").querySelector("progress").value = quiz.progress;
    if (quiz.state === "working") polling = setTimeout(() => attempt(open), 400);
  }
}

async function start() {
  const [quizzes, destination] = await Promise.all([json("GET", ""), json("GET", "/destination")]);
  $("destination").textContent = destination
    ? `Your document's text is sent to ${destination}, which writes the questions.`
    : "Your document stays on the machine that serves this page.";
  const row = ({ id, name, made }) => {
    const remove = () => confirm(`Delete the quiz on ${name}?`) && attempt(() => request("DELETE", `/${id}`).then(start));
    const date = element("time", {}, new Date(1000 * made).toLocaleDateString());
    return element("li", {}, element("a", { href: `#${id}` }, name), date, button("Delete", remove, { ariaLabel: `Delete ${name}` }));
  };
  $("earlier").replaceChildren(...quizzes.map(row));
  $("earlier-heading").hidden = !quizzes.length;
  show("start");
}

async function make() {
  const { file, text, count, choices, blanks } = form.elements;
  const source = file.files[0] ?? new File([text.value], "Pasted text.txt");
  if (!file.files[0] && !text.value.trim()) throw new Error("Choose a file, or paste some text.");
  if (source.size > MAX_UPLOAD) throw new Error(`${source.name} is over the limit of 50 MB. Split it into parts.`);
  const query = new URLSearchParams({ name: source.name, count: count.value, choices: choices.value, blanks: blanks.checked });
  location.hash = (await json("POST", `?${query}`, source)).id;
  file.value = "";
}

function ask({ paragraph, before, words }) {
  const after = paragraph.closest("article")?.id.slice("entry-".length);
  getSelection().removeAllRanges();
  attempt(async () => {
    say("Writing a question…");
    await review.ask(Number(paragraph.dataset.number), length(before), words, after && Number(after));
    say("");
  });
}

// Without a mouse, the words are typed.
function askByTyping(paragraph) {
  const dialog = $("asking");
  const input = dialog.querySelector("input");
  input.value = "";
  input.oninput = () => input.setCustomValidity("");
  dialog.querySelector("[type=button]").onclick = () => dialog.close();
  dialog.onsubmit = (event) => {
    const pattern = input.value.trim().replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
    const found = paragraph.textContent.match(new RegExp(`(?<![\\p{L}\\d])${pattern}`, "iu"));
    if (found) return ask({ paragraph, before: paragraph.textContent.slice(0, found.index), words: found[0] });
    event.preventDefault();
    input.setCustomValidity("The passage does not have these words.");
    input.reportValidity();
  };
  dialog.showModal();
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
  if (!review || event.target.closest("form, select") || event.altKey || (command && key !== "z")) return;
  const act = (name) => () => review.focused !== undefined && review.actions(review.focused)[name]();
  const paragraph = event.target.closest(".passage") ?? event.target.closest("article")?.querySelector(".passage");
  const inCards = !event.target.closest("#whole, .passage") && !event.shiftKey;
  const action = {
    arrowdown: inCards && (() => review.move(1)),
    arrowup: inCards && (() => review.move(-1)),
    k: act("keep"),
    e: act("edit"),
    x: act("reject"),
    r: act("replace"),
    a: () => (selected ? ask(selected) : paragraph && askByTyping(paragraph)),
    [command ? "z" : "u"]: () => attempt(() => review.undo()),
  }[key];
  if (action) {
    event.preventDefault();
    keys = keys.then(() => queue).then(action); // on the card that the keys before it leave in focus
  }
};

for (const name of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(name, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    document.body.classList.toggle("dragging", name === "dragover");
    if (name === "drop") form.elements.file.files = event.dataTransfer.files;
  });
}

form.onsubmit = (event) => {
  event.preventDefault();
  const submit = form.querySelector("button");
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
$("export").onclick = () => attempt(() => download(`/${review.quiz.id}/export?format=${$("format").value}`));
window.addEventListener("beforeunload", (event) => review?.editing.size && event.preventDefault());
window.onhashchange = () => attempt(open);
attempt(open);

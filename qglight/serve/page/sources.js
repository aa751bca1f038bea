// What a new quiz will be made from: files, the files in folders, pasted text, and a focus.

import { $, button, counted, element, say } from "./dom.js";
import { drafts } from "./drafts.js";

const MAX_UPLOAD = 50 * 2 ** 20;
const MAX_FILES = 99;
const PASTED = "Pasted text.txt";
const { file: chooser, text, topics } = $("new").elements;
let files = [];

const readable = ({ name }) => chooser.accept.split(",").some((ending) => name.toLowerCase().endsWith(ending));
const same = (one, other) => ["name", "size", "lastModified"].every((field) => one[field] === other[field]);
const size = (all) => all.reduce((sum, file) => sum + file.size, 0);
const listed = (all) => all.slice(0, 3).map(({ name }) => name).join(", ") + (all.length > 3 ? ` and ${all.length - 3} more` : "");

function draw() {
  const row = (file) => element("li", {}, element("span", {}, file.name), button("Remove", () => remove(file), { ariaLabel: `Remove ${file.name}` }));
  $("files").replaceChildren(...files.map(row));
  const parts = [files.length > 1 ? counted(files.length, "file") : files[0]?.name, text.value.trim() && "the pasted text"].filter(Boolean);
  $("used").textContent = parts.length ? `The quiz will be on ${parts.join(" and ")}.` : "";
}

function remove(file) {
  files = files.filter((other) => other !== file);
  draw();
}

function add(offered) {
  const unread = offered.filter((file) => !readable(file));
  const large = offered.filter((file) => readable(file) && file.size > MAX_UPLOAD);
  const fresh = offered.filter((file) => ![...unread, ...large].includes(file) && !files.some((other) => same(file, other)));
  if (files.length + fresh.length > MAX_FILES) return say(`A quiz can be on ${MAX_FILES} files at most, so none of these was added.`, true);
  files.push(...fresh);
  draw();
  const refusals = [
    !offered.length && "There is no file in that folder.",
    unread.length && `Left out, not being PDF, DOCX, PPTX, HTML, EPUB, Markdown or text: ${listed(unread)}.`,
    large.length && `Left out, being over the limit of 50 MB: ${listed(large)}.`,
  ];
  say(refusals.filter(Boolean).join(" "), true);
}

// A folder's files in the order of their names, without hidden ones and the locks that Office leaves.
async function within(entry) {
  if (entry.isFile) return [await new Promise((resolve, reject) => entry.file(resolve, reject))];
  const [reader, children] = [entry.createReader(), []];
  for (let some; (some = await new Promise((resolve, reject) => reader.readEntries(resolve, reject))).length; ) children.push(...some);
  const visible = children.filter(({ name }) => !/^(\.|~\$)/.test(name));
  visible.sort((one, other) => one.name.localeCompare(other.name, "en", { numeric: true }));
  return (await Promise.all(visible.map(within))).flat();
}

export async function drop({ items }) {
  const dropped = [...items].filter(({ kind }) => kind === "file").map((item) => [item.webkitGetAsEntry(), item.getAsFile()]);
  try {
    add((await Promise.all(dropped.map(([entry, file]) => (entry?.isDirectory ? within(entry) : file)))).flat());
  } catch {
    say("The browser cannot read that folder. Choose the files in it.", true);
  }
}

// A browser will not send a file that has changed since it was chosen, and reports that as a fault of the network.
const content = (file) =>
  file.arrayBuffer().catch(() => {
    remove(file);
    throw new Error(`${file.name} was changed or moved after you chose it. Choose it again.`);
  });

// The upload's body and query, and what to do once the server has it.
export async function gather() {
  const [pasted, chosen] = [text.value, [...files]];
  const all = pasted.trim() ? [...chosen, new File([pasted], PASTED)] : chosen;
  if (!all.length) throw new Error("Choose a file, or paste some text.");
  if (size(all) > MAX_UPLOAD) throw new Error("Together these are over the limit of 50 MB. Remove some.");
  const query = [...all.map(({ name }) => ["name", name]), ...all.slice(0, -1).map((file) => ["size", file.size])];
  if (!chosen.length) query.push(["opening", opening(pasted)]);
  const focus = topics.value;
  query.push(["focus", focus]);
  const sent = (id) => {
    if (pasted.trim()) drafts.set(`${id}/pasted`, pasted); // until the quiz is ready
    files = files.filter((file) => !chosen.includes(file));
    paste(text.value === pasted ? "" : text.value);
    aim(topics.value === focus ? "" : topics.value);
  };
  return { body: new Blob(await Promise.all(all.map(content))), query, sent };
}

// Pasted text is named by its heading, or else by its first words.
function opening(pasted) {
  const words = pasted.trim().split("\n")[0].replace(/^#+/, "").trim().split(/\s+/);
  return [...words.slice(0, 8).join(" ")].slice(0, 80).join("") + (words.length > 8 ? "…" : "");
}

function paste(value) {
  if (text.value !== value) text.value = value;
  value ? drafts.set("pasted", value) : drafts.delete("pasted");
  draw();
}

export function aim(focus) {
  if (topics.value !== focus) topics.value = focus;
  focus ? drafts.set("focus", focus) : drafts.delete("focus");
}

// The text and the focus of a quiz that failed or was cancelled go back into their boxes.
export function takeBack({ id, plan }) {
  aim(topics.value || plan.focus);
  paste([drafts.get(`${id}/pasted`), text.value].filter(Boolean).join("\n\n"));
  drafts.delete(`${id}/pasted`);
}

chooser.onchange = () => {
  if (chooser.files.length) add([...chooser.files]);
  chooser.value = "";
};
text.oninput = () => paste(text.value);
topics.oninput = () => aim(topics.value);
text.value = drafts.get("pasted") ?? text.value;
topics.value = drafts.get("focus") ?? topics.value;
draw();

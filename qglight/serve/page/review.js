// A quiz under review. A change shows only once the server has stored it.

import { card, element, length, passage } from "./cards.js";
import { json } from "./server.js";

const SHOWN = ["open", "kept", "rejected"];
const $ = (id) => document.getElementById(id);

export class Review {
  history = [];
  editing = new Set();

  // `attempt` runs its tasks one after another, and shows why one failed.
  constructor(quiz, attempt) {
    Object.assign(this, { quiz, attempt });
    const whole = quiz.passages.map(({ text }, number) => Object.assign(passage(text, number), { tabIndex: 0 }));
    $("whole").lastElementChild.replaceChildren(element("div", {}, ...whole));
    $("whole").open = !quiz.entries.length;
    $("cards").replaceChildren();
    this.draw(this.shown[0]?.id);
  }

  get shown() {
    return this.quiz.entries.filter((entry) => SHOWN.includes(entry.status));
  }

  actions(id) {
    const entry = () => this.quiz.entries.find((other) => other.id === id);
    const next = () => this.shown[this.shown.indexOf(entry()) + 1]?.id ?? id;
    const set = (changes) => this.quiz.entries.map((other) => (other.id === id ? { ...other, ...changes } : other));
    const tasks = {
      keep: () => this.change(set({ status: "kept" }), next()),
      reject: () => (entry().status === "rejected" ? this.change(set({ status: "open" }), id) : this.change(set({ status: "rejected" }), next())),
      replace: () => {
        const spare = this.quiz.entries.find((other) => other.status === "spare");
        if (!spare) throw new Error("The text has no other question ready. Select words in it to ask about them.");
        return this.insert(set({ status: "replaced" }), spare, id);
      },
      edit: () => {
        this.editing.add(id);
        this.draw(id);
      },
      cancel: () => {
        this.editing.delete(id);
        this.draw(id);
      },
      save: async (changes) => {
        await this.change(set({ status: "kept", item: { ...entry().item, ...changes, fault: null } }), id);
        tasks.cancel();
      },
    };
    return Object.fromEntries(Object.entries(tasks).map(([name, task]) => [name, (given) => this.attempt(() => task(given))]));
  }

  async ask(number, start, words, after) {
    const selection = { passage: number, start, end: start + length(words) };
    await this.insert(this.quiz.entries, await json("POST", `/${this.quiz.id}/entries`, selection), after);
  }

  insert(entries, spare, after) {
    const others = entries.filter((entry) => entry.id !== spare.id);
    const at = others.findIndex((entry) => entry.id === after) + 1 || others.length;
    return this.change(others.toSpliced(at, 0, { ...spare, status: "open" }), spare.id);
  }

  async change(entries, focus) {
    const before = { entries: this.quiz.entries, focus: this.focused };
    await this.store(entries);
    this.history.push(before);
    this.draw(focus);
  }

  async undo() {
    if (!this.history.length) return;
    const { entries, focus } = this.history.at(-1);
    const added = this.quiz.entries.filter((entry) => !entries.some((earlier) => earlier.id === entry.id));
    await this.store([...entries, ...added.map((entry) => ({ ...entry, status: "replaced" }))]);
    this.history.pop();
    this.draw(focus);
  }

  async store(entries) {
    const edits = entries.map(({ id, status, item: { question, answer, choices, explanation } }) => ({ id, status, question, answer, choices, explanation }));
    const { revision } = await json("PUT", `/${this.quiz.id}/entries`, { revision: this.quiz.revision, entries: edits });
    Object.assign(this.quiz, { entries, revision });
  }

  get focused() {
    const id = document.activeElement.closest("article")?.id;
    return id ? Number(id.slice("entry-".length)) : undefined;
  }

  move(steps) {
    const at = this.shown.findIndex((entry) => entry.id === this.focused);
    $(`entry-${this.shown[at < 0 ? 0 : at + steps]?.id}`)?.focus();
  }

  // A card that is being edited is not made anew, so that what was typed stays.
  draw(focus) {
    let count = 0;
    const cards = this.shown.map((entry) => {
      const label = entry.status === "rejected" ? "Rejected" : `Question ${++count}${entry.status === "kept" ? ", kept" : ""}`;
      const [old, editing] = [$(`entry-${entry.id}`), this.editing.has(entry.id)];
      return editing && old?.querySelector("form") ? old : card(entry, label, this.actions(entry.id), editing);
    });
    $("cards").replaceChildren(...cards);
    for (const mark of $("cards").querySelectorAll("mark")) mark.parentElement.scrollTop = mark.offsetTop - 100;
    $("tally").textContent = `${this.shown.filter((entry) => entry.status === "kept").length} of ${count} kept`;
    $("undo").disabled = !this.history.length;
    const target = $(`entry-${focus}`);
    (target?.querySelector("textarea") ?? target)?.focus();
  }
}

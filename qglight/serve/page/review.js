// A quiz under review. A change shows only once the server has stored it.

import { card, changesIn, fieldsOf, isStatement, opposite, passage, replaced } from "./cards.js";
import { $, arrange, button, counted, element, say, sentence } from "./dom.js";
import { drafts } from "./drafts.js";
import { download, json } from "./server.js";

const SHOWN = ["open", "kept", "rejected"];

export class Review {
  history = [];
  drawn = new WeakMap(); // what each card shows

  // `attempt` runs its tasks one after another, and shows why one failed.
  constructor(quiz, attempt) {
    Object.assign(this, { quiz, attempt });
    this.editing = new Set(quiz.entries.map(({ id }) => id).filter((id) => drafts.get(this.key(id))));
    const whole = quiz.passages.map(({ text }, number) => Object.assign(passage(text, number), { tabIndex: 0 }));
    $("whole").lastElementChild.replaceChildren(element("div", {}, ...whole));
    $("whole").open = !quiz.entries.length;
    $("cards").replaceChildren();
    this.draw([...this.editing][0] ?? this.shown[0]?.id);
  }

  key = (id) => `${this.quiz.id}/entry/${id}`;
  entry = (id) => this.quiz.entries.find((entry) => entry.id === id);
  with = (id, changes) => [{ ...this.entry(id), ...changes }];

  // A card with typing in it stays, even if it was replaced in another tab.
  get shown() {
    return this.quiz.entries.filter(({ id, status }) => SHOWN.includes(status) || this.editing.has(id));
  }

  get touched() {
    return scrollY > 0 || this.history.length > 0 || this.editing.size > 0 || (this.focused !== undefined && this.focused !== this.shown[0].id);
  }

  // More items have arrived, or all have been put in the text's order.
  update(quiz) {
    const [before, atTop] = [JSON.stringify(this.quiz.entries), !this.touched && this.focused !== undefined];
    this.quiz = quiz;
    if (JSON.stringify(quiz.entries) !== before) this.draw(atTop ? this.shown[0]?.id : undefined);
  }

  actions(id) {
    const next = () => this.shown[this.shown.indexOf(this.entry(id)) + 1]?.id ?? id;
    // An action that waited its turn may find that its card has moved on.
    const when = (statuses, task) => (given) =>
      this.attempt(() => statuses.includes(this.entry(id).status) && !this.editing.has(id) && task(given));
    return {
      keep: when(SHOWN, () => this.change(this.with(id, { status: "kept" }), next())),
      reject: when(["open", "kept"], () => this.change(this.with(id, { status: "rejected" }), next())),
      restore: when(["rejected", "replaced"], () => this.change(this.with(id, { status: this.entry(id).was }), id)),
      replace: when(SHOWN, async () => {
        say("Writing a question…");
        const spare = await this.ask({ instead_of: id });
        await this.change([...this.with(id, { status: "replaced" }), { ...spare, status: "open", after: id }], spare.id, [spare]);
        say("");
      }),
      flip: when(["open", "kept"], () => {
        const { item } = this.entry(id);
        return isStatement(item) && this.change(this.reworded(id, { answer: opposite(item) }), id);
      }),
      makeRight: when(SHOWN, (answer) => this.change(this.reworded(id, { answer }), id)),
      edit: () => {
        this.editing.add(id);
        this.draw(id);
      },
      type: (fields) => drafts.set(this.key(id), fields),
      save: () => this.attempt(() => this.editing.has(id) && this.save(id)),
      cancel: () => {
        const typed = drafts.get(this.key(id));
        if (typed) this.history.push({ typed, focus: id });
        say(typed ? "Your edit was dropped. Undo brings it back." : "");
        this.close(id);
      },
    };
  }

  reworded(id, changes) {
    return this.with(id, { status: "kept", item: { ...this.entry(id).item, ...changes } });
  }

  // If more was typed while it was on its way, the editor stays open.
  async save(id) {
    const { item } = this.entry(id);
    const typed = () => drafts.get(this.key(id)) ?? fieldsOf(item);
    const sent = typed();
    await this.change(this.reworded(id, changesIn(sent, item)));
    if (JSON.stringify(typed()) === JSON.stringify(sent)) this.close(id);
  }

  close(id) {
    drafts.delete(this.key(id));
    this.editing.delete(id);
    this.draw(id);
  }

  // What is on the screen is what is exported, so open edits are saved first.
  async export(format) {
    for (const id of [...this.editing].filter((id) => drafts.get(this.key(id)))) {
      $(`entry-${id}`).querySelector("textarea").focus();
      await this.save(id);
    }
    if (format === "rows" || format === "labels") this.report(await json("GET", `/${this.quiz.id}/left-out?format=${format}`));
    await download(`/${this.quiz.id}/export?format=${format}`);
  }

  report(reasons) {
    const left = this.shown.filter(({ id }) => id in reasons);
    const line = ([why, entries]) => element("li", {}, element("b", {}, entries.map((entry) => this.name(entry)).join(", ")), `: ${why}.`);
    const lines = [...Map.groupBy(left, ({ id }) => reasons[id])].map(line);
    const head = element("p", {}, sentence(`${counted(left.length, "question")} ${left.length === 1 ? "is" : "are"} left out of this export`));
    $("left-out").replaceChildren(...(left.length ? [head, element("ul", {}, ...lines), button("Close", () => this.report({}))] : []));
  }

  name(entry) {
    const number = this.shown.filter(({ status }) => status !== "rejected").indexOf(entry) + 1;
    return number ? `Question ${number}` : `“${entry.item.question}”`;
  }

  // A spare entry: `instead_of` another, or on a `passage`, with a `start` and an `end` or the typed `words`.
  ask(which) {
    return json("POST", `/${this.quiz.id}/entries`, which);
  }

  // If that is undone, it can still be had among the replaced ones.
  insert(spare, after) {
    return this.change([{ ...spare, status: "open", after }], spare.id, [{ ...spare, status: "replaced" }]);
  }

  // Only the changed entries are sent and remembered, so that neither this nor its undoing touches what arrives.
  // `undone` is what some of them go back to, if not what they are now.
  async change(entries, focus, undone = []) {
    const before = { entries: entries.map(({ id }) => undone.find((entry) => entry.id === id) ?? this.entry(id)), focus: this.focused };
    await this.store(entries);
    this.history.push(before);
    this.draw(focus);
  }

  async undo() {
    if (!this.history.length) return;
    const { entries, typed, focus } = this.history.at(-1);
    if (typed) {
      if (!drafts.get(this.key(focus))) drafts.set(this.key(focus), typed);
      $(`entry-${focus}`)?.remove();
      this.editing.add(focus);
    } else {
      await this.store(entries);
    }
    this.history.pop();
    this.draw(focus);
  }

  // The server works out what follows from an edit, such as where a new answer stands.
  async store(entries) {
    const edits = entries.map(({ id, status, after, item: { question, answer, choices, explanation } }) => ({ id, status, after, question, answer, choices, explanation }));
    Object.assign(this.quiz, await json("PUT", `/${this.quiz.id}/entries`, { revision: this.quiz.revision, entries: edits }));
  }

  get focused() {
    const id = document.activeElement.closest("article")?.id;
    return id ? Number(id.slice("entry-".length)) : undefined;
  }

  move(steps) {
    const at = this.shown.findIndex((entry) => entry.id === this.focused);
    $(`entry-${this.shown[at < 0 ? 0 : at + steps]?.id}`)?.focus();
  }

  // A card is made anew only if it has changed, and an open editor never, so that it keeps its text and its caret.
  cardFor(entry) {
    const label = entry.status === "rejected" ? "Rejected" : `${this.name(entry)}${entry.status === "kept" ? ", kept" : ""}`;
    const fields = this.editing.has(entry.id) && (drafts.get(this.key(entry.id)) ?? fieldsOf(entry.item));
    const [old, shows] = [$(`entry-${entry.id}`), fields ? "editor" : JSON.stringify(entry)];
    const made = this.drawn.get(old) === shows ? old : card(entry, this.actions(entry.id), fields);
    this.drawn.set(made, shows);
    made.querySelector(".state").textContent = made.ariaLabel = label;
    return made;
  }

  draw(focus) {
    arrange($("cards"), this.shown.map((entry) => this.cardFor(entry)), (card) => {
      const mark = card.querySelector("mark");
      if (mark) mark.parentElement.scrollTop = mark.offsetTop - 100;
    });

    const gone = this.quiz.entries.filter(({ id, status }) => status === "replaced" && !this.editing.has(id));
    $("replaced").hidden = !gone.length;
    $("replaced").firstElementChild.textContent = `Replaced questions (${gone.length})`;
    $("replaced").lastElementChild.replaceChildren(...gone.map((entry) => replaced(entry, this.actions(entry.id))));
    const statuses = this.shown.map(({ status }) => status).filter((status) => status !== "rejected");
    $("tally").textContent = `${statuses.filter((status) => status === "kept").length} of ${statuses.length} kept`;
    $("undo").disabled = !this.history.length;
    this.report({});
    const target = $(`entry-${focus}`);
    if (!document.activeElement.matches("#cards :is(textarea, input)")) (target?.querySelector("textarea") ?? target)?.focus();
  }
}

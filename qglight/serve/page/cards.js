// A question beside its passage.

import { button, element, sentence } from "./dom.js";

// The server counts characters, and JavaScript counts their halves where they have two.
export const length = (text) => [...text].length;

export const isStatement = ({ kind }) => kind === "true-false";
export const opposite = ({ choices, answer }) => choices.find((choice) => choice !== answer);

export function passage(text, number, answer = "", start = 0) {
  const characters = [...text];
  const stands = characters.slice(start, start + length(answer)).join("") === answer;
  const at = stands ? characters.slice(0, start).join("").length : text.indexOf(answer);
  const parts = answer && at >= 0 ? [text.slice(0, at), element("mark", {}, answer), text.slice(at + answer.length)] : [text];
  const made = element("p", { className: "passage" }, ...parts);
  made.dataset.number = number;
  return made;
}

// With `fields`, it is an editor that holds them.
export function card(entry, actions, fields) {
  const { id, status, passage: number, item } = entry;
  const place = [item.section || item.title, item.page && `page ${item.page}`].filter(Boolean).join(", ");
  const source = element(
    "div",
    { className: "source" },
    element("p", { className: "place" }, place),
    isStatement(item) ? passage(item.context, number, item.evidence) : passage(item.context, number, item.answer, item.answer_start),
  );
  const body = fields ? editor(fields, item, actions) : shown(entry, actions);
  const state = element("p", { className: "state" });
  return element("article", { id: `entry-${id}`, className: status, tabIndex: 0 }, element("div", {}, state, ...body), source);
}

export function replaced({ item }, actions) {
  const text = element("div", {}, item.question, element("p", {}, item.answer));
  return element("li", {}, text, button("Bring back", actions.restore));
}

const DOUBTFUL = 0.85;
const DOUBTS = {
  vague: "It may be unclear without the passage.",
  wrong: "The answer may not be right for it.",
  clumsy: "Its wording may be clumsy.",
};

// A doubt is shown until the reviewer has decided.
function doubt({ status, doubt: reason, item: { quality, fault } }) {
  const why = reason ? sentence(reason) : quality < DOUBTFUL && DOUBTS[fault];
  return status === "open" && why && element("p", { className: "doubt" }, `Check this one. ${why}`);
}

function option(choice, item, actions) {
  if (choice === item.answer) return element("li", { className: "right" }, choice);
  if (isStatement(item)) return element("li", {}, choice);
  const makeRight = button("Make it the answer", () => actions.makeRight(choice), { ariaLabel: `Make “${choice}” the answer` });
  return element("li", {}, element("div", {}, element("span", {}, choice), makeRight));
}

function shown(entry, actions) {
  const { item, status } = entry;
  const options = item.choices.map((choice) => option(choice, item, actions));
  const buttons =
    status === "rejected"
      ? [button("Restore", actions.restore), button("Replace", actions.replace)]
      : [
          button("Keep", actions.keep, { disabled: status === "kept" }),
          button("Edit", actions.edit),
          isStatement(item) && button("Flip", actions.flip, { title: `Make the answer ${opposite(item)}` }),
          button("Reject", actions.reject),
          button("Replace", actions.replace),
        ];
  return [
    element("h2", {}, item.question),
    options.length ? element("ol", { type: "A" }, ...options) : element("p", { className: "answer right" }, item.answer),
    item.explanation && element("p", { className: "explanation" }, item.explanation),
    doubt(entry),
    element("div", { className: "row" }, ...buttons),
  ];
}

// An item as an editor holds it. Only a statement, or an item with an explanation, has a field for that.
export function fieldsOf(item) {
  const { question, answer, choices, explanation } = item;
  if (isStatement(item)) return { question, answer, explanation };
  return { question, answer, wrong: choices.filter((choice) => choice !== answer).join("\n"), ...(explanation && { explanation }) };
}

const tidy = (text) => text.trim().replace(/\s+/g, " ");

// If the answer is now one of the wrong options, the two have changed places.
export function changesIn(fields, item) {
  const [question, answer, explanation] = [fields.question, fields.answer, fields.explanation ?? item.explanation].map(tidy);
  if (isStatement(item)) return { question, answer, explanation };
  const choices = fields.wrong.split("\n").map(tidy).filter(Boolean);
  const at = item.choices.length ? item.choices.indexOf(item.answer) : Math.random() * (choices.length + 1);
  if (!choices.includes(answer)) choices.length && choices.splice(at, 0, answer);
  else if (!choices.includes(item.answer)) choices.splice(at, 0, item.answer);
  return { question, answer, choices, explanation };
}

const LABELS = { question: "Question", answer: "Answer", wrong: "Wrong options, one a line", explanation: "Explanation" };
const LINES = ["question", "answer"];

function field(name, value, item) {
  if (isStatement(item) && name === "answer") {
    const truth = (choice) => element("label", { className: "check" }, element("input", { type: "radio", name, value: choice, checked: choice === value }), choice);
    return element("fieldset", { ariaLabel: LABELS.answer }, ...item.choices.map(truth));
  }
  const input = element("textarea", { name, value, rows: name === "answer" ? 1 : 3, required: LINES.includes(name) });
  return element("label", {}, isStatement(item) && name === "question" ? "Statement" : LABELS[name], input);
}

function editor(fields, item, actions) {
  const form = element(
    "form",
    {},
    ...Object.entries(fields).map(([name, value]) => field(name, value, item)),
    element("div", { className: "row" }, element("button", { className: "main" }, "Save"), button("Cancel", actions.cancel)),
  );
  form.oninput = ({ target }) => {
    // The explanation of one answer is none of the other.
    const { explanation } = form.elements;
    if (target.type === "radio" && ["", item.explanation].includes(explanation.value)) explanation.value = target.value === item.answer ? item.explanation : "";
    actions.type(Object.fromEntries(new FormData(form)));
  };
  form.onsubmit = (event) => {
    event.preventDefault();
    actions.save();
  };
  form.onkeydown = (event) => {
    if (event.isComposing) return;
    if (event.key === "Escape") actions.cancel();
    if (event.key === "Enter" && LINES.includes(event.target.name)) {
      event.preventDefault();
      form.requestSubmit();
    }
  };
  return [form];
}

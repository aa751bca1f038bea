// A question beside its passage.

import { button, element, sentence } from "./dom.js";

// The server counts characters, and JavaScript counts their halves where they have two.
export const length = (text) => [...text].length;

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
export function card(entry, label, actions, fields) {
  const { id, status, passage: number, item } = entry;
  const place = [item.section || item.title, item.page && `page ${item.page}`].filter(Boolean).join(", ");
  const source = element(
    "div",
    { className: "source" },
    element("p", { className: "place" }, place),
    passage(item.context, number, item.answer, item.answer_start),
  );
  const body = fields ? editor(fields, actions) : shown(entry, actions);
  const state = element("p", { className: "state" }, label);
  return element("article", { id: `entry-${id}`, className: status, tabIndex: 0, ariaLabel: label }, element("div", {}, state, ...body), source);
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

// An item as an editor holds it. Only one with an explanation has a field for that.
export function fieldsOf({ question, answer, choices, explanation }) {
  return { question, answer, wrong: choices.filter((choice) => choice !== answer).join("\n"), ...(explanation && { explanation }) };
}

const tidy = (text) => text.trim().replace(/\s+/g, " ");

// If the answer is now one of the wrong options, the two have changed places.
export function changesIn(fields, item) {
  const answer = tidy(fields.answer);
  const choices = fields.wrong.split("\n").map(tidy).filter(Boolean);
  const at = item.choices.length ? item.choices.indexOf(item.answer) : Math.random() * (choices.length + 1);
  if (!choices.includes(answer)) choices.length && choices.splice(at, 0, answer);
  else if (!choices.includes(item.answer)) choices.splice(at, 0, item.answer);
  return { question: tidy(fields.question), answer, choices, explanation: tidy(fields.explanation ?? item.explanation) };
}

const LABELS = { question: "Question", answer: "Answer", wrong: "Wrong options, one a line", explanation: "Explanation" };
const LINES = ["question", "answer"];

function editor(fields, actions) {
  const inputs = Object.entries(fields).map(([name, value]) => element("textarea", { name, value, rows: name === "answer" ? 1 : 3, required: LINES.includes(name) }));
  const form = element(
    "form",
    {},
    ...inputs.map((input) => element("label", {}, LABELS[input.name], input)),
    element("div", { className: "row" }, element("button", { className: "main" }, "Save"), button("Cancel", actions.cancel)),
  );
  form.oninput = () => actions.type(Object.fromEntries(inputs.map(({ name, value }) => [name, value])));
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

// A question beside its passage. Text only ever goes in as text nodes.

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter(Boolean));
  return made;
}

export const button = (label, onclick, properties) => element("button", { type: "button", onclick, ...properties }, label);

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

export function card({ id, status, passage: number, item }, label, actions, editing) {
  const place = [item.section || item.title, item.page && `page ${item.page}`].filter(Boolean).join(", ");
  const source = element(
    "div",
    { className: "source" },
    element("p", { className: "place" }, place),
    passage(item.context, number, item.answer, item.answer_start),
  );
  const body = editing ? editor(item, actions) : shown(item, status, actions);
  const state = element("p", { className: "state" }, label);
  return element("article", { id: `entry-${id}`, className: status, tabIndex: 0, ariaLabel: label }, element("div", {}, state, ...body), source);
}

const DOUBTFUL = 0.75;
const DOUBTS = {
  vague: "It may be unclear without the passage.",
  wrong: "The answer may not be right for it.",
  clumsy: "Its wording may be clumsy.",
};

// The judge's doubt is shown until the reviewer has decided.
function doubt({ quality, fault }, status) {
  return status === "open" && fault in DOUBTS && quality < DOUBTFUL && element("p", { className: "doubt" }, `Check this one. ${DOUBTS[fault]}`);
}

function shown(item, status, actions) {
  const options = item.choices.map((choice) => element("li", { className: choice === item.answer ? "right" : "" }, choice));
  const buttons =
    status === "rejected"
      ? [button("Restore", actions.reject), button("Replace", actions.replace)]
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
    doubt(item, status),
    element("div", { className: "row" }, ...buttons),
  ];
}

function editor(item, actions) {
  const field = (label, value, rows, required) => {
    const input = element("textarea", { value, rows, required });
    return [element("label", {}, label, input), input];
  };
  const wrong = item.choices.filter((choice) => choice !== item.answer);
  const fields = [
    field("Question", item.question, 3, true),
    field("Answer", item.answer, 1, true),
    field("Wrong options, one a line", wrong.join("\n"), 3, false),
    ...(item.explanation ? [field("Explanation", item.explanation, 3, false)] : []),
  ];
  const form = element(
    "form",
    {},
    ...fields.map(([label]) => label),
    element("div", { className: "row" }, element("button", { className: "main" }, "Save"), button("Cancel", actions.cancel)),
  );
  form.onsubmit = (event) => {
    event.preventDefault();
    const tidy = (text) => text.trim().replace(/\s+/g, " ");
    const [question, answer, lines, explanation = ""] = fields.map(([, input]) => input.value);
    const choices = lines.split("\n").map(tidy).filter(Boolean);
    const at = item.choices.length ? item.choices.indexOf(item.answer) : Math.random() * (choices.length + 1);
    if (choices.length) choices.splice(at, 0, tidy(answer));
    actions.save({ question: tidy(question), answer: tidy(answer), choices, explanation: tidy(explanation) });
  };
  form.onkeydown = (event) => {
    if (event.key === "Escape") actions.cancel();
    if (event.key === "Enter" && !event.isComposing && fields.slice(0, 2).some(([, input]) => input === event.target)) {
      event.preventDefault();
      form.requestSubmit();
    }
  };
  return [form];
}

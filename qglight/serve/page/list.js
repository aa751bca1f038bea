// The list of earlier quizzes.

import { $, button, counted, element, prompt } from "./dom.js";
import { drafts } from "./drafts.js";
import { request } from "./server.js";

let drawn;

export const rename = (id, name, then) => prompt($("renaming"), name, (title) => request("PATCH", `/${id}`, { title }).then(() => then));

export async function discard(id) {
  await request("DELETE", `/${id}`);
  drafts.under(`${id}/`).forEach(drafts.delete);
}

function summary({ id, state, questions, kept }) {
  if (state === "failed") return "Failed";
  const unsaved = drafts.under(`${id}/entry/`).length > 0;
  return [state === "working" && "Being made", (questions || state === "ready") && counted(questions, "question"), kept && `${kept} kept`, unsaved && "an edit is not saved"].filter(Boolean).join(", ");
}

// It is drawn only if it has changed, so that polling takes no focus away.
export function list(quizzes, attempt, refresh) {
  for (const { id, state } of quizzes) if (state === "ready") drafts.delete(`${id}/pasted`);
  if (drawn === (drawn = JSON.stringify([quizzes, quizzes.map(summary)]))) return;
  const row = (quiz) => {
    const { id, name, made, state } = quiz;
    const remove = () => confirm(`Delete the quiz “${name}”?`) && attempt(() => discard(id).then(refresh));
    const time = new Date(1000 * made).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
    const facts = element("p", {}, element("span", { className: state }, summary(quiz)), " · ", element("time", {}, time));
    return element(
      "li",
      {},
      element("div", {}, element("a", { href: `#${id}` }, name), facts),
      button("Rename", () => rename(id, name, () => attempt(refresh)), { ariaLabel: `Rename ${name}` }),
      button("Delete", remove, { ariaLabel: `Delete ${name}` }),
    );
  };
  $("earlier").replaceChildren(...quizzes.map(row));
  $("earlier-heading").hidden = !quizzes.length;
}

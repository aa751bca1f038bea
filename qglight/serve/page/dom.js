// Making elements. Text only ever goes in as text nodes.

export const $ = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter(Boolean));
  return made;
}

// Gives `parent` these children. The one with the focus is never moved, which would take it away. The others are `placed`.
export function arrange(parent, children, placed) {
  for (const old of [...parent.children]) if (!children.includes(old)) old.remove();
  const put = (child, next) => {
    if (child.parentNode === parent && child.nextSibling === next) return;
    parent.insertBefore(child, next);
    placed(child);
  };
  const held = children.find((child) => child.contains(document.activeElement));
  children.reduceRight((next, child) => (child === held || put(child, next), child), null);
}

export const button = (label, onclick, properties) => element("button", { type: "button", onclick, ...properties }, label);

export const sentence = (text) => text.replace(/^[a-z]+(?=[ ,])/, (word) => word[0].toUpperCase() + word.slice(1)).replace(/[^.!?]$/, "$&.");

export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

export function say(text, error = false) {
  Object.assign($("message"), { textContent: text, className: error ? "error" : "" });
}

// A dialog with one field. It closes only once `submit` has succeeded, so a refusal costs no typing.
export function prompt(dialog, value, submit) {
  const [input, refusal] = [dialog.querySelector("input"), dialog.querySelector("[role=alert]")];
  const [confirm, cancel] = dialog.querySelectorAll("button");
  [input.value, refusal.textContent] = [value, ""];
  cancel.onclick = () => dialog.close();
  dialog.onsubmit = async (event) => {
    event.preventDefault();
    confirm.disabled = true;
    try {
      const then = await submit(input.value);
      dialog.close();
      then();
    } catch (error) {
      refusal.textContent = error.message;
      if (!dialog.open) say(error.message, true);
      input.focus();
    }
    confirm.disabled = false;
  };
  dialog.showModal();
  input.select();
}

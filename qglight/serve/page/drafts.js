// Typing that the server does not have yet. The browser holds it through a reload, a link or a crash.

const own = new Map(); // what this tab typed, which another tab cannot overwrite
const named = (key) => `qglight/${key}`;

// A browser may refuse storage, or have no room left.
function stored(work) {
  try {
    return work(localStorage) ?? true;
  } catch {
    return false;
  }
}

const write = (key) => stored((storage) => storage.setItem(named(key), JSON.stringify(own.get(key))));

export const drafts = {
  get: (key) => own.get(key) ?? (stored((storage) => JSON.parse(storage.getItem(named(key))) ?? false) || undefined),
  set(key, value) {
    own.set(key, value);
    write(key);
  },
  delete(key) {
    own.delete(key);
    stored((storage) => storage.removeItem(named(key)));
  },
  under(prefix) {
    const keys = (stored(Object.keys) || []).filter((key) => key.startsWith(named(prefix)));
    return [...keys.map((key) => key.slice(named("").length)), ...own.keys()].filter((key) => key.startsWith(prefix));
  },
};

addEventListener("beforeunload", (event) => [...own.keys()].map(write).every(Boolean) || event.preventDefault());

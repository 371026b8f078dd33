// Building the page. Text only ever becomes a text node, so a gesture's name is never markup.

export const $ = (id) => document.getElementById(id);

export const NO_GESTURE = "none";

export const spoken = (name) => `“${name === NO_GESTURE ? "no gesture" : name}”`;

export const sentence = (text) => `${text[0].toUpperCase()}${text.slice(1)}.`;

export function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.filter(Boolean));
  return element;
}

export function rowButton(text, about, onclick) {
  return make("button", { className: "quiet", ariaLabel: `${text} ${about}`, onclick }, text);
}

// Changes the text only if it differs, since a screen reader repeats every change.
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

// Keeps the rows that have not changed, and with them the keyboard's focus.
export function showRows(list, items, build) {
  const wanted = new Map(items.map((item) => [JSON.stringify(item), item]));
  const focused = [...list.children].findIndex((row) => row.contains(document.activeElement));
  const rows = new Map();
  for (const row of [...list.children]) {
    if (wanted.has(row.key)) rows.set(row.key, row);
    else row.remove();
  }
  [...wanted].forEach(([key, item], index) => {
    const row = rows.get(key) ?? Object.assign(build(item), { key });
    if (list.children[index] !== row) list.insertBefore(row, list.children[index] ?? null);
  });
  if (focused >= 0 && !list.contains(document.activeElement)) {
    const near = list.children[focused] ?? list.lastElementChild;
    (near?.querySelector("input, button") ?? list.closest(".card").querySelector("h2")).focus({ preventScroll: true });
  }
}

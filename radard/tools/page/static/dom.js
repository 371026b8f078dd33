// Building the page. Text only ever becomes a text node, so a gesture's name is never markup.

export const $ = (id) => document.getElementById(id);

export const NO_GESTURE = "none";

export const quoted = (name) => `“${name}”`;

export const counted = (count, noun) => `${count.toLocaleString()} ${noun}${count === 1 ? "" : "s"}`;

export const clock = (time) => new Date(time).toLocaleTimeString();

export const shortClock = (time) => new Date(time).toLocaleTimeString([], { timeStyle: "short" });

export const isToday = (time) => new Date(time).toDateString() === new Date().toDateString();

export const dateAndClock = (time) => new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });

export function sentence(text) {
  const begun = text.replace(/^(?!radard)\p{Ll}/u, (letter) => letter.toUpperCase());
  return /[.?…]$/.test(begun) ? begun : `${begun}.`;
}

export function make(tag, { tone, ...properties } = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  if (tone) element.dataset.tone = tone;
  element.append(...children.flat().filter(Boolean));
  return element;
}

// The daemon writes commands between backticks. A name in quotation marks is left as it was typed.
export function prose(text) {
  return text.split(/(“[^”]*”|`[^`]+`)/).map((part, index) => {
    return index % 2 && part[0] === "`" ? make("code", {}, part.slice(1, -1)) : part;
  });
}

// Changes the text only if it differs, since a screen reader repeats every change.
export function setText(element, text) {
  if (element.shownText !== text) element.replaceChildren(...prose(text).filter(Boolean));
  element.shownText = text;
}

export function enable(control, enabled) {
  control.ariaDisabled = enabled ? null : "true";
}

export function rowButton(text, about, onclick) {
  return make("button", { type: "button", className: "quiet", ariaLabel: `${text} ${about}`, onclick }, text);
}

// Leaves the menu alone if nothing has changed, as it may be open. `options` are [value, text].
export function setOptions(select, options, value = select.value) {
  if (select.shownOptions !== JSON.stringify(options)) {
    select.shownOptions = JSON.stringify(options);
    select.replaceChildren(...options.map(([value, text]) => make("option", { value }, text)));
  }
  if (select.value !== value) select.value = value;
}

// Each item has a `key`. Only a row whose item changed is built again, and it keeps the focus.
export function showRows(list, items, build) {
  const controls = (row) => [...row.querySelectorAll("button, input")];
  const [old, keys] = [new Map([...list.children].map((row) => [row.key, row])), new Set(items.map(({ key }) => key))];
  for (const [key, row] of old) if (!keys.has(key)) row.remove();
  let next = list.firstElementChild;
  for (const item of items) {
    const content = JSON.stringify(item);
    const row = old.get(item.key);
    if (row?.content === content && row === next) {
      next = row.nextElementSibling;
      continue;
    }
    const focused = row ? controls(row).indexOf(document.activeElement) : -1;
    const fresh = list.insertBefore(Object.assign(build(item), { key: item.key, content }), next);
    controls(fresh)[focused]?.focus({ preventScroll: true });
    if (row && row === next) next = row.nextElementSibling;
    row?.remove();
  }
}

// A gesture's speed over time, with toward the sensor above the line. `scale` makes several comparable.
export function outline({ outline_mps: speeds, hop_s: hopS }, scale = scaleOf([{ outline_mps: speeds, hop_s: hopS }])) {
  const [svg, shape] = ["svg", "polygon"].map((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));
  const points = [0, ...speeds, 0].map((mps, index) => `${(index * hopS) / scale.seconds},${-mps / scale.mps}`);
  shape.setAttribute("points", points.join(" "));
  svg.setAttribute("class", "outline");
  svg.setAttribute("viewBox", "-0.02 -1.1 1.04 2.2");
  svg.setAttribute("preserveAspectRatio", "none");
  svg.ariaHidden = "true";
  svg.append(shape);
  return svg;
}

export function scaleOf(outlines) {
  return {
    seconds: Math.max(0.1, ...outlines.map((each) => (each.outline_mps.length + 1) * each.hop_s)),
    mps: Math.max(0.02, ...outlines.map((each) => Math.max(...each.outline_mps.map(Math.abs)))),
  };
}

// `scores` are [label, value, tone].
export const scoreTiles = (scores) =>
  scores.map(([label, value, tone]) => make("div", { tone }, make("dt", {}, label), make("dd", {}, String(value))));

// The second click of a double click would land on whatever the first one put there.
addEventListener(
  "click",
  (event) => {
    if (!event.target.closest("[aria-disabled=true]") && !(event.detail > 1 && event.target.closest("button"))) return;
    event.preventDefault();
    event.stopPropagation();
  },
  { capture: true },
);

// When the focused control goes away, the focus moves to the nearest heading, and never to another button.
const focusPaths = new WeakMap();
addEventListener("focusin", (event) => {
  focusPaths.set(event.target.closest("dialog") ?? document.body, event.composedPath().slice(0, -2));
});
new MutationObserver(() => {
  const usable = (element) => element.isConnected && element.checkVisibility() && !element.disabled;
  if (document.activeElement !== document.body && usable(document.activeElement)) return;
  const path = focusPaths.get([...document.querySelectorAll("dialog[open]")].at(-1) ?? document.body);
  if (!path || usable(path[0])) return;
  const headings = path.flatMap((element) => [...element.querySelectorAll("h2[tabindex]")]);
  headings.find(usable)?.focus({ preventScroll: true });
}).observe(document.body, { subtree: true, childList: true, attributeFilter: ["hidden", "open", "disabled"] });

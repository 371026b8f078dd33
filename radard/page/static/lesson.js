// Teaching. The lesson lives on the server, so a reload or a second device finds it as it is.

import { act, change } from "./api.js";
import { $, NO_GESTURE, make, setText, showRows, spoken } from "./dom.js";

const SVG = "http://www.w3.org/2000/svg";

export function showLesson(lesson) {
  const hadFocus = $("teach").contains(document.activeElement);
  $("lesson-form").hidden = Boolean(lesson);
  $("lesson").hidden = !lesson;
  if (lesson) showProgress(lesson);
  else showRows($("repetitions"), [], row);
  if (hadFocus && !document.activeElement.checkVisibility()) $(lesson ? "prompt" : "teach-title").focus();
}

function showProgress({ name, wanted, repetitions, listening, prompt }) {
  const kept = repetitions.filter((each) => each.kept).length;
  const review = `${kept} kept for ${spoken(name)}.${kept ? " Untick any bad one, then save." : ""}`;
  setText($("prompt"), prompt || review);
  Object.assign($("progress"), { max: wanted, value: kept, hidden: !listening });
  $("lesson-stop").hidden = !listening;
  $("lesson-more").hidden = listening;
  $("lesson-save").hidden = listening || !kept;
  // One scale for all, so that an odd one looks odd.
  const scale = {
    frames: Math.max(...repetitions.map((each) => each.upper.length)),
    mps: Math.max(0.1, ...repetitions.flatMap((each) => [...each.upper, ...each.lower].map(Math.abs))),
  };
  showRows($("repetitions"), repetitions.map((each, index) => ({ ...each, ...scale, number: index + 1 })), row);
}

function row(repetition) {
  const { number, kept, summary } = repetition;
  const box = make("input", { type: "checkbox", checked: kept });
  box.onchange = async () => {
    if ((await act("choose-repetition", { number, on: box.checked })) === undefined) box.checked = kept;
  };
  const text = make("span", { className: "what" }, `Repetition ${number}`, make("small", {}, summary));
  return make("li", { className: kept ? "" : "dropped" }, make("label", {}, box, text, outline(repetition)));
}

function outline({ upper, lower, frames, mps }) {
  const points = (side) => side.map((speed, frame) => `${frame},${-speed / mps}`);
  const [svg, shape] = ["svg", "polygon"].map((tag) => document.createElementNS(SVG, tag));
  svg.setAttribute("viewBox", `0 -1 ${frames} 2`);
  svg.setAttribute("preserveAspectRatio", "none");
  svg.ariaHidden = "true";
  shape.setAttribute("points", [...points(upper), ...points(lower).reverse()].join(" "));
  svg.append(shape);
  return svg;
}

const start = (name) => act("start-lesson", { name, number: Math.round($("lesson-count").valueAsNumber) || 0 });

$("lesson-form").onsubmit = (event) => {
  event.preventDefault();
  start($("lesson-name").value);
};
$("teach-none").onclick = () => start(NO_GESTURE);
$("lesson-stop").onclick = () => act("stop-lesson");
$("lesson-more").onclick = () => act("more-repetitions");
$("lesson-discard").onclick = () => act("discard-lesson");
$("lesson-save").onclick = () => change("save-lesson");

// Looking at a clip, and saying what it was.

import { act, ask, change, changing } from "./dialogs.js";
import { $, NO_GESTURE, clock, make, rowButton, sentence } from "./dom.js";
import { Scope } from "./scope.js";
import { emit } from "./server.js";

// `control` is where the outcome is told.
export function review(control, id) {
  return change(control, async () => {
    const clip = await act(control, "replay-clip", { id });
    return clip && ask(question(clip));
  });
}

function question({ id, time, missed, description, marked, choices, no_choice: noChoice, strips, then, now }) {
  const canvas = make("canvas", { role: "img", ariaLabel: "Speed of motion in the clip" });
  const scope = new Scope(canvas, { live: false });
  strips.forEach((strip) => scope.add(strip));
  scope.mark(then);
  const title = `${missed ? "Your try" : "Clip"} at ${clock(time)}`;
  const facts = missed ? sentence(description) : `At the time: ${description}.\nPlayed again now: ${now}.`;
  if (!choices.length) {
    return { title, body: [canvas, facts, make("p", { className: "banner" }, sentence(noChoice))], no: "Close" };
  }
  const options = choices.map((value) => {
    const radio = make("input", { type: "radio", name: "meant", value, required: true, checked: value === marked });
    return make("label", {}, radio, value === NO_GESTURE ? "A motion to ignore" : value);
  });
  const meant = make("fieldset", { className: "choices" }, make("legend", {}, "What was meant?"), options);
  const answers = [changing("Learn from it", "mark-clip", () => ({ id, name: meant.querySelector(":checked").value }))];
  return { title, body: [canvas, facts, meant], answers, no: "Close" };
}

$("missed").onclick = async () => {
  const clips = await act($("missed"), "missed", {}, "Keeping the last seconds…");
  if (!clips) return;
  emit("changed");
  if (clips.length === 1) return review($("missed"), clips[0].id);
  const rows = clips.map(({ id, time, description }) =>
    make(
      "li",
      {},
      make("span", { className: "what" }, sentence(description), make("small", {}, clock(time))),
      rowButton("Review", `the motion at ${clock(time)}`, () => review(list, id)),
    ),
  );
  const list = make("ol", { className: "rows" }, rows);
  ask({ title: "Which of these was your try?", body: ["They also stay in the history.", list], no: "Close" });
};

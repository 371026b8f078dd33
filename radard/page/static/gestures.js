// The list of gestures, and what can be done to them.

import { change, request } from "./api.js";
import { ask } from "./dialogs.js";
import { $, NO_GESTURE, make, rowButton, sentence, showRows, spoken } from "./dom.js";

export let gestureNames = [];
let lastChange = null;

export async function refreshGestures() {
  try {
    show(await request("gestures"));
  } catch (error) {
    $("notes").textContent = sentence(error.message);
  }
}

function show({ gestures, no_gesture_examples: ignored, usual_repetitions, last_change, stale, notes }) {
  gestureNames = gestures.map((gesture) => gesture.name);
  lastChange = last_change;
  const none = { name: NO_GESTURE, source: `${ignored} example${ignored === 1 ? "" : "s"} of yours`, enabled: true };
  showRows($("gestures"), ignored ? [...gestures, none] : gestures, row);
  $("known").replaceChildren(...gestureNames.map((value) => make("option", { value })));
  $("lesson-count").defaultValue = usual_repetitions;
  $("notes").textContent = notes.join("\n");
  $("undo").hidden = $("reset").hidden = !last_change;
  $("rebuild").hidden = !stale;
}

function row({ name, source, enabled }) {
  const title = name === NO_GESTURE ? make("em", {}, "no gesture") : make("strong", {}, name);
  const detail = make("small", {}, enabled ? source : `${source}; not enabled in the settings`);
  return make(
    "li",
    {},
    make("span", { className: "what" }, title, detail),
    name !== NO_GESTURE && rowButton("Rename", name, () => rename(name)),
    rowButton("Forget", name, () => forget(name)),
  );
}

async function rename(name) {
  const text = "Anything that listens for the old name will need the new one.";
  const answer = await ask({ title: `Rename ${spoken(name)}`, text, yes: "Rename", answer: name });
  if (answer !== null && answer !== name) change("rename", { name, new_name: answer });
}

async function confirmThen(action, fields, question) {
  if ((await ask(question)) !== null) change(action, fields);
}

const forget = (name) =>
  confirmThen("forget", { name }, { title: `Forget ${spoken(name)}?`, text: "Undo brings it back.", yes: "Forget" });

$("undo").onclick = () => confirmThen("undo", {}, { title: "Undo this?", text: sentence(lastChange), yes: "Undo" });
$("reset").onclick = () =>
  confirmThen("reset", {}, {
    title: "Set aside all teaching?",
    text: "The sensor goes back to the model in its settings. Undo brings your teaching back.",
    yes: "Reset",
  });
$("rebuild").onclick = () => change("rebuild");

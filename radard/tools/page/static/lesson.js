// Teaching. The lesson lives on the server, so a reload or a second device finds it as it is.

import { act, ask, change, changing, clearError, tell } from "./dialogs.js";
import { $, NO_GESTURE, counted, enable, make, outline, quoted, scaleOf, setText, shortClock, showRows } from "./dom.js";
import { overview } from "./gestures.js";
import { emit, on } from "./server.js";

let lesson = null;

function show(fresh) {
  if (fresh?.id !== lesson?.id) clearError();
  const begun = fresh && !lesson && $("teach").contains(document.activeElement);
  lesson = fresh;
  $("teach-tab").classList.toggle("active", Boolean(lesson));
  $("lesson").hidden = !lesson;
  for (const id of ["lesson-form", "ignore", "room"]) $(id).hidden = Boolean(lesson);
  const repetitions = lesson?.repetitions ?? [];
  // One scale for all, so that an odd one looks odd.
  const scale = scaleOf(repetitions);
  showRows($("repetitions"), repetitions.map((each, index) => ({ ...each, scale, key: index + 1 })), row);
  if (!lesson) return;

  const { name, wanted, listening, prompt } = lesson;
  const kept = repetitions.filter((each) => each.kept).length;
  const next = kept ? "Untick any bad one, then press Check and save." : "Press Add more to go on.";
  $("lesson-title").textContent = name === NO_GESTURE ? "Lesson: a motion to ignore" : `Lesson: ${quoted(name)}`;
  setText($("lesson-prompt"), listening ? prompt : `${prompt}\n${counted(kept, "repetition")} kept. ${next}`.trim());
  $("lesson-prompt").classList.toggle("listening", listening);
  Object.assign($("lesson-progress"), { max: wanted, value: kept });
  setText($("lesson-listen"), listening ? "Stop" : "Add more");
  enable($("lesson-save"), kept);
  if (begun) {
    $("lesson-title").focus({ preventScroll: true });
    $("lesson-progress").scrollIntoView({ block: "nearest" });
  }
}

function row({ key: number, kept, summary, scale, ...shape }) {
  const box = make("input", { type: "checkbox", checked: kept });
  box.onchange = async () => {
    const fields = { id: lesson.id, number, on: box.checked };
    if ((await act($("lesson-save"), "choose-repetition", fields)) === undefined) box.checked = kept;
  };
  const text = make("span", { className: "what" }, `Repetition ${number}`, make("small", {}, summary));
  return make("li", { className: kept ? "" : "dropped" }, make("label", {}, box, text, outline(shape, scale)));
}

const start = (control, name) => act(control, "start-lesson", { name, repetitions: Math.round($("lesson-count").valueAsNumber) || 0 });

$("lesson-form").onsubmit = (event) => {
  event.preventDefault();
  start($("lesson-start"), $("lesson-name").value);
};
$("teach-none").onclick = () => start($("teach-none"), NO_GESTURE);
$("lesson-listen").onclick = () => act($("lesson-listen"), lesson.listening ? "stop" : "more-repetitions", { id: lesson.id });
$("lesson-save").onclick = () => {
  const waiting = "Checking the lesson, which takes a few seconds…";
  change($("lesson-start"), () => act($("lesson-save"), "save-lesson", { id: lesson.id }, waiting));
};
$("lesson-discard").onclick = () => {
  const { id, repetitions } = lesson;
  const { send } = changing("Discard", "discard-lesson", { id });
  if (!repetitions.length) return send($("lesson-save"));
  const body = [`${$("lesson-title").textContent}, with ${counted(repetitions.length, "repetition")}. This cannot be undone.`];
  ask({ title: "Discard the lesson?", body, answers: [{ text: "Discard", send }], no: "Keep it" });
};

$("room-last").onclick = () => change($("room-last"), () => act($("room-last"), "learn-room", {}, "Going through the last hour…"));
$("room-next").onclick = async () => {
  const words = await act($("room-next"), "room-learning", { on: !overview.room?.until });
  if (words) tell($("room-next"), words);
  emit("changed");
};

on("session", (session) => show(session.lesson));
on("sensor", () => show(null));
on("gestures", ({ gestures, usual_repetitions: usual, room }) => {
  $("known").replaceChildren(...gestures.map(({ name }) => make("option", { value: name })));
  if (usual) $("lesson-count").defaultValue = usual;
  setText($("room-next"), room?.until ? "Stop learning" : "Use the next hour");
  setText($("room-state"), room?.until ? `Learning the room until ${shortClock(room.until)}.` : (room?.result ?? ""));
});

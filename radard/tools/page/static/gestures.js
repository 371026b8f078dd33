// The gestures: how to make them, their switches and examples, and the changes that can be made to them.

import { act, ask, change, changing } from "./dialogs.js";
import { $, NO_GESTURE, counted, dateAndClock, enable, make, outline, quoted, rowButton } from "./dom.js";
import { scaleOf, sentence, setText, showRows } from "./dom.js";
import { emit, loader, on, request } from "./server.js";
import { bind, sensor, setValue, showControls } from "./status.js";

const NOTHING = { gestures: [], notes: [], guides: {}, no_gesture_examples: 0, room_examples: 0 };

export let overview = NOTHING;
let stamp = null;

const refresh = loader(
  async () => show(await request("gestures")),
  (error) => {
    stamp = null;
    if (!error.lost) setText($("notes"), sentence(error.message));
  },
);

function show(fresh) {
  overview = fresh;
  const { notes, card, last_change: lastChange, next_change: nextChange, stale, damaged } = overview;
  setText($("notes"), notes.join("\n"));
  enable($("undo"), lastChange);
  enable($("redo"), nextChange);
  enable($("reset"), lastChange || damaged || overview.no_gesture_examples || overview.gestures.some((each) => each.examples || each.name !== each.in_model));
  $("rebuild").hidden = !stale && !damaged;
  $("guide").hidden = !card;
  if (card) {
    setText($("guide-words"), card.advice);
    $("guide-picture").src = $("guide-link").href = card.picture;
  }
  showList();
  showControls();
  showSensitivity();
  emit("gestures", overview);
}

function showList() {
  const { arming_gesture: arming, dial_gesture: dial } = sensor;
  const rows = overview.gestures.map(({ name, source, examples }) => ({
    key: name,
    source,
    examples,
    guide: overview.guides[name],
    arms: name === arming,
    dials: name === dial,
  }));
  const ignored = overview.no_gesture_examples;
  const room = overview.room_examples;
  if (ignored) rows.push({ key: NO_GESTURE, source: `${counted(ignored, "example")}${room ? `, ${room} from the room` : ""}`, examples: ignored, room });
  showRows($("gesture-list"), rows, row);
}

const titleOf = (name) => (name === NO_GESTURE ? "the motions to ignore" : quoted(name));

function row({ key: name, source, examples, guide, arms, dials, room }) {
  const real = name !== NO_GESTURE;
  const title = make(
    "div",
    { className: "title" },
    make("strong", {}, real ? name : "Motions to ignore"),
    arms && make("span", { className: "pill" }, "Arms the sensor"),
    dials && make("span", { className: "pill" }, "Starts the dial"),
  );
  const item = make(
    "li",
    {},
    make("div", { className: "what" }, title, make("small", {}, source)),
    real && !arms && gestureSwitch(name),
    guide && make("p", { className: "how" }, guide.outline && outline(guide.outline), guide.words),
    make(
      "div",
      { className: "buttons" },
      examples && rowButton("Examples", `of ${titleOf(name)}`, () => showExamples(name)),
      real && rowButton("Rename", titleOf(name), () => rename(name)),
      rowButton("Forget", titleOf(name), () => forget(name)),
      room && rowButton("Forget the room", "only", forgetRoom),
    ),
  );
  item.dataset.notices = "";
  return item;
}

function gestureSwitch(name) {
  const box = make("input", { type: "checkbox", role: "switch", ariaLabel: `Use ${quoted(name)}` });
  bind(box, {
    read: (status) => !status.gestures_off.includes(name),
    stored: () => overview.gestures.some((each) => each.name === name && each.enabled),
    action: "switch-gesture",
    fields: (on) => ({ name, on }),
  });
  return make("label", { className: "switch" }, box);
}

// `seen` is the state of the teaching as the question was put. The server refuses if it has changed since.
function confirmChange({ title, body, yes }, action, fields = () => ({}), seen = overview.revision) {
  const answers = [changing(yes, action, () => ({ ...fields(), seen }))];
  return change($("undo"), () => ask({ title, body, answers }));
}

function rename(name) {
  const field = make("input", { type: "text", value: name, required: true, autocomplete: "off", autocapitalize: "none" });
  const body = ["Anything that listens for the old name will need the new one.", make("label", {}, "New name", field)];
  confirmChange({ title: `Rename ${quoted(name)}`, body, yes: "Rename" }, "rename", () => ({ name, new_name: field.value }));
}

function forget(name) {
  const question = { title: `Forget ${titleOf(name)}?`, body: ["Undo brings it back."], yes: "Forget" };
  confirmChange(question, "forget", () => ({ name }));
}

function forgetRoom() {
  const question = { title: "Forget what was learned from the room?", body: ["Undo brings it back."], yes: "Forget" };
  confirmChange(question, "forget-room");
}

function showExamples(name) {
  const [list, more] = [make("ol", { className: "rows" }), make("p", { className: "muted" }, "Reading the examples…")];
  const load = loader(
    async () => {
      const { examples, older } = await request("examples", { name });
      const scale = scaleOf(examples);
      showRows(list, examples.map((each, index) => ({ ...each, key: each.id, number: index + 1, scale })), exampleRow);
      setText(more, older ? "These are the newest. Older ones appear as you remove some." : examples.length ? "" : "None is left.");
    },
    (error) => setText(more, sentence(error.message)),
  );
  function exampleRow({ id, number, time, source, summary, problem, scale, ...shape }) {
    const origin = [source, time && dateAndClock(time)].filter(Boolean).join(", ");
    const body = [`${sentence(problem ?? summary)} Undo brings it back.`];
    // An id names one example for good, so this needs no `seen`.
    const question = { title: `Remove example ${number}?`, body, answers: [changing("Remove", "remove-example", { id })] };
    return make(
      "li",
      {},
      outline(shape, scale),
      make("span", { className: "what" }, problem ?? summary, make("small", {}, origin)),
      rowButton("Remove", `example ${number}`, () => change(list, () => ask(question)).then(load)),
    );
  }
  ask({ title: `Examples of ${titleOf(name)}`, body: [list, more], no: "Close" });
  load();
}

function showSensitivity() {
  const { status } = sensor;
  const percent = (value) => `${Math.round(100 * value)}%`;
  const dragged = status && Math.abs($("sensitivity").value - status.sensitivity) > $("sensitivity").step / 2;
  const value = dragged ? $("sensitivity").value : (status ?? overview).sensitivity;
  const text = value === undefined ? "" : percent(value);
  $("sensitivity-value").textContent = $("sensitivity").ariaValueText = text;
  $("sensitivity-reset").hidden = !status;
  $("no-daemon").hidden = Boolean(status || sensor.connecting);
  if (!status) return;
  setText($("sensitivity-reset"), `Back to ${percent(status.configured_sensitivity)}`);
  enable($("sensitivity-reset"), status.sensitivity !== status.configured_sensitivity);
}

bind($("sensitivity"), {
  read: (status) => status.sensitivity,
  stored: () => overview.sensitivity ?? 0.5,
  action: "sensitivity",
  fields: (value) => ({ value: Number(value) }),
});
$("sensitivity").addEventListener("input", showSensitivity);
$("sensitivity-reset").onclick = () => setValue($("sensitivity"), "sensitivity", { value: null });

$("undo").onclick = () => confirmChange({ title: "Undo this?", body: [sentence(overview.last_change)], yes: "Undo" }, "undo");
$("redo").onclick = () => confirmChange({ title: "Do this again?", body: [sentence(overview.next_change)], yes: "Redo" }, "redo");
$("rebuild").onclick = () => change($("undo"), () => act($("undo"), "rebuild", {}, "Building the model again…"));
$("reset").onclick = () => {
  const body = ["The sensor goes back to the model in its settings. Undo brings your teaching back."];
  confirmChange({ title: "Set aside all teaching?", body, yes: "Reset" }, "reset");
};

on("sensor", () => show(NOTHING));
on("connected", () => (stamp = null));
on("changed", refresh);
on("controls", () => {
  showSensitivity();
  showList();
});
on("stamps", (stamps) => {
  if (stamps.gestures !== stamp) refresh();
  stamp = stamps.gestures;
});

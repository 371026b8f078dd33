// How the sensor is doing, and the controls that show one of its values.

import { act, ask, clearError } from "./dialogs.js";
import { $, counted, enable, make, sentence, setText } from "./dom.js";
import { emit, on } from "./server.js";

const NO_MODEL = "This sensor knows no gestures yet. Open Teach to add the first one.";
const NEED_DAEMON = ["pause", "pause-for", "missed", "lesson-start", "teach-none", "room-last", "room-next", "trial-run"];
const PAUSE_MINUTES = { "15 minutes": 15, "30 minutes": 30, "1 hour": 60, "2 hours": 120, "8 hours": 480 };
// A status can be overtaken by the reply to a click, though never by much.
const OVERTAKEN_MS = 2000;

// The server's latest word. `status` is null while the daemon cannot be reached.
export let sensor = { status: null };

const controls = new Set();

// The control shows the daemon's value, except while the user's own is on its way there.
// With no daemon it cannot be used, and shows what is `stored`.
export function bind(control, { read, stored, action, fields }) {
  const property = control.type === "checkbox" ? "checked" : "value";
  let sending = null;
  let dragging = false;
  const value = () => (sensor.status ? read(sensor.status) : stored());
  const show = () => {
    control.disabled = !sensor.status;
    if (!sensor.status) dragging = false;
    if (!sending && !dragging) control[property] = value();
  };
  async function send() {
    let sent;
    // One at a time, so that the last value is the one that stays.
    while (sent !== control[property]) {
      sent = control[property];
      if (!(await setValue(control, action, fields(sent)))) return;
    }
  }
  control.oninput = () => (dragging = true);
  control.onchange = async () => {
    dragging = false;
    await (sending ??= send());
    sending = null;
    show();
    emit("controls");
  };
  controls.add({ control, show });
  show();
}

export function showControls() {
  for (const each of controls) {
    if (each.control.isConnected) each.show();
    else controls.delete(each);
  }
}

export async function setValue(control, action, fields) {
  const status = await act(control, action, fields);
  if (status) emit("status", { ...sensor, status });
  return status;
}

function show(news) {
  const [old, fresh] = [sensor.status, news.status];
  const earlierMs = old && fresh && Date.parse(old.time) - Date.parse(fresh.time);
  sensor = earlierMs > 0 && earlierMs < OVERTAKEN_MS ? { ...news, status: old } : news;
  const { status, problem, locked } = sensor;
  const [state, tone] = locked ? ["Locked", "warn"] : condition(sensor);
  if (status && status.state !== old?.state) clearError();
  setText($("state"), state);
  $("state").dataset.tone = tone;
  const trouble = status?.state === "no_model" ? NO_MODEL : status ? (status.problem ?? status.warning) : problem;
  setText($("problem"), trouble ? sentence(trouble) : "");
  $("problem").hidden = !trouble;
  $("problem").dataset.tone = tone === "bad" ? "bad" : "warn";
  if (locked) $("content").hidden = $("bookmark").hidden = true;
  for (const id of NEED_DAEMON) enable($(id), status);
  setText($("pause"), status?.paused ? "Resume" : "Pause");
  setText($("signal"), status ? describeSignal(sensor) : "");
  showControls();
  emit("controls");
}

function condition({ status, connecting }) {
  if (!status) return connecting ? ["Connecting", "plain"] : ["Not connected", "bad"];
  if (status.state === "starting") return ["Starting", "warn"];
  if (status.state === "no_model") return [status.muted ? "Practising" : "No gestures", "warn"];
  if (status.state !== "ok") return [status.paused ? "Paused" : "Has a fault", status.paused ? "warn" : "bad"];
  if (status.muted) return ["Practising", "warn"];
  if (status.paused) return ["Paused", "warn"];
  if (status.learning_room_until) return ["Learning", "warn"];
  return [status.armed === null ? "Working" : status.armed ? "Armed" : "Not armed", "good"];
}

function describeSignal({ driver, format, status }) {
  return [
    driver,
    driver !== "sonar" && `${+(format.carrier_hz / 1e9).toFixed(3)} GHz`,
    `${Math.round(format.sample_rate_hz)} samples/s`,
    format.receivers === 2 && "two receivers",
    !format.quadrature && "one channel",
    status.counters.gaps && counted(status.counters.gaps, "gap"),
  ]
    .filter(Boolean)
    .join(" · ");
}

on("status", show);
on("sensor", () => show({ status: null, connecting: true }));
$("pause").onclick = () => setValue($("pause"), sensor.status.paused ? "resume" : "pause");
$("pause-for").onclick = () => {
  const options = Object.entries(PAUSE_MINUTES).map(([text, value]) =>
    make("label", {}, make("input", { type: "radio", name: "minutes", value, checked: value === 30 }), text),
  );
  const choices = make("fieldset", { className: "choices" }, make("legend", {}, "For how long?"), options);
  const send = (button) => setValue(button, "pause", { for_s: 60 * choices.querySelector(":checked").value });
  const body = ["No gesture is sent meanwhile, not even an urgent one. The sensor then resumes by itself.", choices];
  ask({ title: "Pause for a while", body, answers: [{ text: "Pause", send }] });
};

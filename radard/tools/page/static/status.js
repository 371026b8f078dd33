// How the sensor is doing, and the controls that show one of its values.

import { act, clearError } from "./dialogs.js";
import { $, counted, enable, sentence, setText } from "./dom.js";
import { emit, on } from "./server.js";

const NO_MODEL = "This sensor knows no gestures yet. Open Teach to add the first one.";
// A status can be overtaken by the reply to a click, though never by much.
const OVERTAKEN_MS = 2000;

// The server's latest word. `status` is null while the daemon cannot be reached.
export let sensor = { status: null };

const controls = new Set();

// The control shows the daemon's value, except while the user's own is on its way there.
export function bind(control, { read, action, fields }) {
  const property = control.type === "checkbox" ? "checked" : "value";
  let sending = null;
  let dragging = false;
  const show = () => {
    if (!sending && !dragging && sensor.status) control[property] = read(sensor.status);
  };
  async function send() {
    let sent;
    // One at a time, so that the last value is the one that stays.
    while (sent !== control[property]) {
      sent = control[property];
      if (!(await setValue(control, action, fields(sent)))) return;
    }
  }
  let known = sensor.status && read(sensor.status);
  control.oninput = () => (dragging = true);
  control.onchange = async () => {
    dragging = false;
    await (sending ??= send());
    sending = null;
    control[property] = known;
    emit("controls");
  };
  controls.add({
    control,
    refresh() {
      if (sensor.status) known = read(sensor.status);
      show();
    },
  });
  show();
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
  for (const id of ["pause", "missed"]) enable($(id), status);
  setText($("pause"), status?.paused ? "Resume" : "Pause");
  setText($("signal"), status ? describeSignal(sensor) : "");
  for (const each of controls) {
    if (each.control.isConnected) each.refresh();
    else controls.delete(each);
  }
  emit("controls");
}

function condition({ status, connecting }) {
  if (!status) return connecting ? ["Connecting", "plain"] : ["Not connected", "bad"];
  if (status.state === "starting") return ["Starting", "warn"];
  if (status.state === "no_model") return [status.muted ? "Practising" : "No gestures", "warn"];
  if (status.state !== "ok") return [status.paused ? "Paused" : "Has a fault", status.paused ? "warn" : "bad"];
  if (status.muted) return ["Practising", "warn"];
  if (status.paused) return ["Paused", "warn"];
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
$("pause").onclick = () => setValue($("pause"), "pause", { on: !sensor.status.paused });

// What the sensor sees now: the spectrogram, the last gesture and the dial.

import { announce } from "./dialogs.js";
import { $, clock, dateAndClock, isToday, quoted, sentence, setText, shortClock } from "./dom.js";
import { Scope } from "./scope.js";
import { loader, on, request } from "./server.js";
import { sensor } from "./status.js";

const SHOWN_MS = 6000;
const LONG_NAME = 20;
const DIAL_RANGE_CM = 25;

const scope = new Scope($("scope"), { live: true });
let latest = null;
let lastSent = null;
let timer;

// These stay in the heading, whatever moves.
function standing({ status }) {
  if (!status) return ["Not listening", ""];
  if (status.muted) return null;
  if (status.paused) return ["Paused", `Nothing is sent until ${status.paused_until ? until(status.paused_until) : "you press Resume"}.`];
  if (status.dialling) return ["Dial in use", "Move the hand toward the sensor, or away."];
  return null;
}

function waiting({ status, arming_gesture: arming }) {
  if (status.muted) return ["Practising", "Nothing is sent during a lesson or a trial."];
  if (status.state !== "ok") return ["Not ready", "No gesture can be heard now."];
  if (status.learning_room_until) return ["Learning the room", `Make no gesture until ${until(status.learning_room_until)}.`];
  if (status.armed === false) return ["Not armed", `Make ${quoted(arming)} first.`];
  return ["Ready for a gesture", ""];
}

const until = (time) => (isToday(time) ? shortClock(time) : dateAndClock(time));

function show() {
  const state = standing(sensor);
  const finding = !state && latest;
  const detail = finding && (finding.sent ? `Sent at ${clock(finding.time)}.` : sentence(finding.detail));
  const [title, text] = state ?? (finding ? [finding.title, detail] : waiting(sensor));
  const [strong, small] = $("latest").children;
  Object.assign(strong, { textContent: title, className: title.length > LONG_NAME ? "long" : "" });
  small.textContent = text;
  $("latest").dataset.tone = finding?.sent ? "good" : "plain";
  const when = lastSent && (isToday(lastSent.time) ? clock : dateAndClock)(lastSent.time);
  setText($("last-sent"), lastSent ? `Last sent, ${when}: ${quoted(lastSent.title)}` : "");
  $("dial").hidden = !sensor.status?.has_dial;
}

const loadLastSent = loader(
  async () => {
    const [before, entry] = [lastSent, await request("last-gesture")];
    if (lastSent === before) lastSent = entry;
    show();
  },
  () => {},
);

function showDial({ phase, travel_m: travelM }) {
  const cm = 100 * travelM;
  const text = phase ? `${Math.abs(cm).toFixed(1)} cm ${cm < 0 ? "away" : "toward"}` : "not in use";
  const range = Math.max(DIAL_RANGE_CM, Math.abs(cm));
  $("dial").classList.toggle("moving", Boolean(phase) && phase !== "stop");
  $("dial").style.setProperty("--turn", cm / range);
  $("dial-value").textContent = text;
  Object.assign($("dial-track"), { ariaValueMin: -range, ariaValueMax: range, ariaValueNow: cm, ariaValueText: text });
  if (phase === "stop") announce(`The dial stopped at ${text}.`);
}

on("strip", (strip) => scope.add(strip));
on("controls", show);
on("dial", showDial);
on("finding", (finding) => {
  scope.mark(finding);
  if (finding.sent) lastSent = finding;
  else if (standing(sensor) || finding.reason === "dial") return;
  // The hand's way back must not wipe out the gesture that it made.
  if (latest?.recognised && !finding.recognised) return;
  if (finding.sent) announce(`${quoted(finding.title)} was sent.`);
  latest = finding;
  clearTimeout(timer);
  timer = setTimeout(() => show((latest = null)), SHOWN_MS);
  show();
});
on("connected", loadLastSent);
on("cleared", loadLastSent);
on("sensor", () => {
  latest = lastSent = null;
  scope.clear();
  showDial({ travel_m: 0 });
  show();
});
$("hold").onclick = () => ($("hold").ariaPressed = String((scope.held = !scope.held)));

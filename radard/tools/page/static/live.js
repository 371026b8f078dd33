// What the sensor sees now: the picture, the last gesture and the dial.

import { announce } from "./dialogs.js";
import { $, clock, quoted, sentence } from "./dom.js";
import { Scope } from "./scope.js";
import { on } from "./server.js";
import { sensor } from "./status.js";

const SHOWN_MS = 6000;
const LONG_NAME = 20;
const DIAL_RANGE_CM = 25;

const scope = new Scope($("scope"), { live: true });
let latest = null;
let timer;

function waiting({ status, arming_gesture: arming }) {
  if (!status) return ["Not listening", ""];
  if (status.muted) return ["Practising", "Nothing is sent during a lesson or a trial."];
  if (status.paused) return ["Paused", "Nothing is sent until you press Resume."];
  if (status.state !== "ok") return ["Not ready", "No gesture can be heard now."];
  if (status.dialling) return ["Dial in use", "Move the hand toward the sensor, or away."];
  if (status.armed === false) return ["Not armed", `Make ${quoted(arming)} first.`];
  return ["Ready for a gesture", ""];
}

function show() {
  const finding = sensor.status && latest;
  const detail = finding && (finding.sent ? `Sent at ${clock(finding.time)}.` : sentence(finding.detail));
  const [title, text] = finding ? [finding.title, detail] : waiting(sensor);
  const [strong, small] = $("latest").children;
  Object.assign(strong, { textContent: title, className: title.length > LONG_NAME ? "long" : "" });
  small.textContent = text;
  $("latest").dataset.tone = finding?.sent ? "good" : "plain";
  if (sensor.status) $("dial").hidden = !sensor.status.has_dial;
  else $("dial").classList.remove("moving");
}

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

on("picture", (picture) => scope.add(picture));
on("controls", show);
on("dial", showDial);
on("finding", (finding) => {
  scope.mark(finding);
  // The hand's way back must not wipe out the gesture that it made.
  if (latest?.recognised && !finding.recognised) return;
  if (finding.sent) announce(`${quoted(finding.title)} was sent.`);
  latest = finding;
  clearTimeout(timer);
  timer = setTimeout(() => show((latest = null)), SHOWN_MS);
  show();
});
on("sensor", () => {
  latest = null;
  scope.clear();
  showDial({ travel_m: 0 });
});
$("hold").onclick = () => ($("hold").ariaPressed = String((scope.held = !scope.held)));

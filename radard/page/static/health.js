// How the sensor is doing.

import { act } from "./api.js";
import { $, sentence, setText } from "./dom.js";

let paused = false;
let keepingClips = null;

// `status` is null when the daemon cannot be reached, and `problem` then says why.
export function showHealth({ status, problem, driver, format }) {
  const [state, tone] = condition(status);
  setText($("state"), state);
  $("state").dataset.tone = tone;
  const trouble = status ? (status.problem ?? status.warning) : problem;
  setText($("problem"), trouble ? sentence(trouble) : "");
  $("problem").hidden = !trouble;
  $("problem").dataset.tone = tone === "bad" ? "bad" : "warn";
  $("pause").hidden = $("keep-clips").disabled = !status;
  if (!status) return;
  paused = status.paused;
  setText($("pause"), paused ? "Resume" : "Pause");
  // A status that left before the user's click must not undo it.
  if (status.keeping_clips !== keepingClips) $("keep-clips").checked = keepingClips = status.keeping_clips;
  setText($("signal"), describeSignal(driver, format, status.counters));
}

function condition(status) {
  if (!status) return ["Not connected", "bad"];
  if (status.state === "starting") return ["Starting", "warn"];
  if (status.state === "no_model") return [status.muted ? "Learning" : "No gestures yet", "warn"];
  if (status.state !== "ok") return ["Needs attention", "bad"];
  if (status.muted) return ["Learning", "warn"];
  if (status.paused) return ["Paused", "warn"];
  return [status.armed === null ? "Working" : status.armed ? "Armed" : "Not armed", "good"];
}

function describeSignal(driver, format, { gaps }) {
  return [
    driver,
    `${+(format.carrier_hz / 1e9).toFixed(3)} GHz`,
    `${Math.round(format.sample_rate_hz)} samples/s`,
    format.receivers === 2 && "two receivers",
    !format.quadrature && "one channel: direction is lost",
    gaps && `${gaps} gap${gaps === 1 ? "" : "s"}`,
  ]
    .filter(Boolean)
    .join(" · ");
}

$("pause").onclick = () => act("pause", { on: !paused });

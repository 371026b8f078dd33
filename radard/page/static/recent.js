// Recent gestures and rejections, and correcting those that left a clip.

import { act, change, request } from "./api.js";
import { showModal } from "./dialogs.js";
import { $, NO_GESTURE, make, rowButton, showRows, spoken } from "./dom.js";
import { gestureNames } from "./gestures.js";
import { Scope } from "./scope.js";

const STEP_ROWS = 8;
const MAX_ROWS = 200;
const SAME_MOMENT_MS = 3000;

const scope = new Scope($("clip-scope"), { live: false });
let heard = [];
let clips = [];
let shownRows = STEP_ROWS;

export function clearRecent() {
  [heard, clips, shownRows] = [[], [], STEP_ROWS];
  show();
}

export function addFinding(finding) {
  heard = [finding, ...heard].slice(0, MAX_ROWS);
  if (!finding.reason && !finding.held) $("announcer").textContent = finding.description;
  show();
}

export async function refreshClips() {
  // Whatever stops this stops the list of gestures too, which says so.
  clips = await request("clips", { number: shownRows + 1 }).catch(() => clips);
  show();
}

function isClipOf(clip, finding) {
  return (
    clip.gesture === finding.gesture &&
    Math.abs(clip.confidence - finding.confidence) < 0.001 &&
    Math.abs(Date.parse(clip.time) - Date.parse(finding.time)) < SAME_MOMENT_MS
  );
}

function show() {
  const unclipped = heard.filter((finding) => !clips.some((clip) => isClipOf(clip, finding)));
  const events = [...clips, ...unclipped].sort((a, b) => b.time.localeCompare(a.time));
  showRows($("events"), events.slice(0, shownRows), row);
  $("older").hidden = events.length <= shownRows || shownRows >= MAX_ROWS;
}

function when(time) {
  const date = new Date(time);
  const today = date.toDateString() === new Date().toDateString();
  return today ? date.toLocaleTimeString() : date.toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
}

function row(event) {
  const { reason, gesture, confidence, description, marked, held, time } = event;
  const verdict = reason
    ? [description]
    : [make("strong", {}, gesture), make("span", { className: "muted" }, `${Math.round(100 * confidence)}% sure`)];
  const note = marked ? `marked as ${spoken(marked)}` : held && !reason && "not published";
  return make(
    "li",
    { className: reason ? "rejected" : "accepted" },
    make("time", { dateTime: time }, when(time)),
    make("span", { className: "what" }, ...verdict, note && make("small", {}, note)),
    event.id && rowButton("Review", `${description}, at ${when(time)}`, () => review(event)),
  );
}

async function review({ id, time, marked }) {
  const replay = await act("replay-clip", { clip: id });
  if (!replay || $("clip").open) return;
  $("clip-title").textContent = `Clip of ${when(time)}`;
  $("clip-then").textContent = replay.then.description;
  $("clip-now").textContent = replay.now;
  const choices = [["", "Choose…"], [NO_GESTURE, "No gesture"], ...gestureNames.map((name) => [name, name])];
  $("clip-label").replaceChildren(...choices.map(([value, text]) => make("option", { value }, text)));
  $("clip-label").value = marked ?? "";
  scope.clear();
  scope.add(replay.picture);
  scope.mark(replay.then);
  if (await showModal($("clip"))) change("mark-clip", { clip: id, name: $("clip-label").value });
}

$("keep-clips").onchange = (event) => act("keep-clips", { on: event.target.checked });
$("older").onclick = () => {
  shownRows = Math.min(2 * shownRows, MAX_ROWS);
  refreshClips();
};

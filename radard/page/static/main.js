// Chooses the sensor, and hands what the server sends to the parts of the page.

import { UNREACHABLE, request, session } from "./api.js";
import { $, make } from "./dom.js";
import { refreshGestures } from "./gestures.js";
import { showHealth } from "./health.js";
import { showLesson } from "./lesson.js";
import { addFinding, clearRecent, refreshClips } from "./recent.js";
import { Scope } from "./scope.js";

const RETRY_MS = 2000;

const scope = new Scope($("scope"), { live: true });
let socket = null;
let retryTimer;
let seen = {};

const HANDLERS = {
  picture: (picture) => scope.add(picture),
  lesson: ({ lesson }) => showLesson(lesson),
  finding(finding) {
    scope.mark(finding);
    addFinding(finding);
  },
  health(health) {
    showHealth(health);
    const { stamps, status } = health;
    const now = { gestures: `${stamps?.gestures} ${status?.model} ${status?.run}`, clips: stamps?.clips };
    if (now.gestures !== seen.gestures) refreshGestures();
    if (now.gestures !== seen.gestures || now.clips !== seen.clips) refreshClips();
    seen = now;
  },
};

function retry(problem) {
  showHealth({ status: null, problem });
  clearTimeout(retryTimer);
  retryTimer = setTimeout(connect, RETRY_MS);
}

// A page that nobody can see lets go of the daemon.
async function connect() {
  clearTimeout(retryTimer);
  if (socket) Object.assign(socket, { onclose: null, onmessage: null }).close();
  socket = null;
  if (document.hidden) return;
  try {
    showSensors(await request("sensors"));
  } catch (error) {
    return retry(error.message);
  }
  if (socket || document.hidden) return;
  let problem = UNREACHABLE;
  seen = {};
  showLesson(null);
  socket = new WebSocket(`${location.origin.replace("http", "ws")}/live?sensor=${encodeURIComponent(session.sensor)}&token=${encodeURIComponent(localStorage.token)}`);
  socket.onclose = () => retry(problem);
  socket.onmessage = ({ data }) => {
    const message = JSON.parse(data);
    if (message.type === "health") problem = message.problem ?? UNREACHABLE;
    HANDLERS[message.type](message);
  };
}

function showSensors(names) {
  const wanted = new URLSearchParams(location.hash.slice(1)).get("sensor");
  const sensor = names.includes(wanted) ? wanted : names[0];
  if (sensor !== session.sensor) {
    session.sensor = sensor;
    scope.clear();
    clearRecent();
  }
  $("sensor").replaceChildren(...names.map((value) => make("option", { value, selected: value === sensor }, value)));
  $("sensor").hidden = names.length < 2;
  $("only-sensor").textContent = names.length < 2 ? sensor : "";
  document.title = `${sensor} · radard`;
}

session.onChange = () => Promise.all([refreshGestures(), refreshClips()]);
$("sensor").onchange = () => (location.hash = new URLSearchParams({ sensor: $("sensor").value }));
$("hold").onclick = () => ($("hold").ariaPressed = String((scope.held = !scope.held)));
addEventListener("hashchange", connect);
document.addEventListener("visibilitychange", connect);
connect();

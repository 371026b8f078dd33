// Chooses the sensor and the view, which the address remembers.

import { clearNotice, tell } from "./dialogs.js";
import { $, quoted, setOptions } from "./dom.js";
import "./live.js";
import "./gestures.js";
import "./history.js";
import "./lesson.js";
import "./trial.js";
import { bookmark, connect, disconnect, on } from "./server.js";

const STATE_REMARKS = { ok: "", starting: "", no_model: " (no gestures)" };

const tabs = [...document.querySelectorAll("[role=tab]")];
const viewOf = (tab) => tab.getAttribute("aria-controls");
const chosen = (key) => new URLSearchParams(location.hash.slice(1)).get(key);
let listening = false;

function choose(key, value) {
  const choices = new URLSearchParams(location.hash.slice(1));
  choices.set(key, value);
  history.replaceState(null, "", `#${choices}`);
}

function showView() {
  const current = tabs.find((tab) => viewOf(tab) === chosen("view")) ?? tabs[0];
  for (const tab of tabs) {
    Object.assign(tab, { ariaSelected: String(tab === current), tabIndex: tab === current ? 0 : -1 });
    $(viewOf(tab)).hidden = tab !== current;
  }
}

// A page that nobody can see lets go of the daemon, unless it is leading a lesson or a trial.
function follow() {
  if (document.hidden && !listening) disconnect();
  else connect(chosen("sensor"));
}

tabs.forEach((tab, index) => {
  tab.onclick = () => {
    choose("view", viewOf(tab));
    clearNotice();
    showView();
  };
  tab.onkeydown = (event) => {
    const to = { ArrowLeft: index - 1, ArrowRight: (index + 1) % tabs.length, Home: 0, End: -1 }[event.key];
    if (to === undefined) return;
    event.preventDefault();
    tabs.at(to).focus();
    tabs.at(to).click();
  };
});

let menu = { names: [], states: {} };
function showMenu(news) {
  const { names, sensor, states } = (menu = { ...menu, ...news });
  const remark = ({ state = "ok", paused } = {}) => (paused ? " (paused)" : (STATE_REMARKS[state] ?? " (fault)"));
  setOptions($("sensor"), names.map((name) => [name, name + remark(Object.hasOwn(states, name) ? states[name] : {})]), sensor);
}

on("states", showMenu);
on("sensors", ({ names, sensor, wanted }) => {
  showMenu({ names, sensor });
  $("sensor").hidden = names.length < 2;
  $("only-sensor").textContent = names.length < 2 ? sensor : "";
  $("content").hidden = false;
  Object.assign($("bookmark"), { href: bookmark(), hidden: false });
  document.title = `${sensor} · radard`;
  if (wanted && wanted !== sensor) {
    choose("sensor", sensor);
    tell($("pause"), `There is no sensor ${quoted(wanted)} in the settings now. This is ${quoted(sensor)}.`, "warn");
  }
});

on("session", (session) => {
  if (session.listening && !listening) navigator.wakeLock?.request().then(holdUntilQuiet, () => {});
  listening = session.listening;
  if (!listening) wakeLock?.release();
  if (document.hidden && !listening) disconnect();
});

// The hands are busy, and a phone that went to sleep would end the lesson.
let wakeLock = null;
function holdUntilQuiet(lock) {
  wakeLock = lock;
  if (!listening) lock.release();
}

$("sensor").onchange = () => {
  choose("sensor", (menu.sensor = $("sensor").value));
  follow();
};
addEventListener("hashchange", () => {
  showView();
  follow();
});
document.addEventListener("visibilitychange", follow);
showView();
follow();

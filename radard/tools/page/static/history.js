// The history, with its filter and its count for each day. The daemon keeps it, so a closed page misses nothing.

import { ask, changing, tell } from "./dialogs.js";
import { $, NO_GESTURE, clock, counted, make, quoted, rowButton, sentence, setOptions, setText, showRows } from "./dom.js";
import { overview } from "./gestures.js";
import { review } from "./review.js";
import { emit, loader, on, request } from "./server.js";
import { bind, sensor } from "./status.js";

const FILTERS = ["kinds", "gesture", "day", "time"];
const CHART_DAYS = 7;
const SAME_MOMENT_MS = 1000;
// A missed try is kept some time after it was made.
const LATE_CLIP_MS = 60000;
const TOUCH_HOLD_MS = 5000;
const MOST_WHILE_OFF = 200;
const BLANK = { entries: [], days: [], older: false, problem: "", enabled: true };

// `entries` are newest first, and have no hole.
let page = BLANK;
let clips = [];
let marksChanged = false;
// Where the history is switched off: what this page has seen for itself.
let seen = [];
let wantsOlder = false;
// Counts changes of the filter, whose replies on their way are then of no use.
let filterNumber = 0;
let shownKeys = new Set();
let touchedMs = 0;
let stamps = {};
let shownOn;

const dayOf = (time) => new Date(time).toLocaleDateString("sv");
const midnight = (day, later = 0) => new Date(...day.split("-").map((part, index) => +part + [0, -1, later][index]));

function filter() {
  const [kinds, gesture, day, time] = FILTERS.map((name) => $(`history-${name}`).value);
  const endOfMinute = time && new Date(Date.parse(`${day || dayOf(Date.now())}T${time}`) + 60000);
  return {
    kinds: kinds.split(" ").filter(Boolean),
    gesture,
    since: day ? midnight(day) : null,
    until: endOfMinute || (day ? midnight(day, 1) : null),
    zone: Intl.DateTimeFormat().resolvedOptions().timeZone,
  };
}

const refresh = loader(
  async () => {
    const [number, before] = [filterNumber, wantsOlder ? page.entries.at(-1)?.key : undefined];
    wantsOlder = false;
    // Counting a month again for each new entry would keep a small computer busy.
    const lastDay = page.entries.length ? dayOf(page.now) : undefined;
    // A clock that was wrong may have left entries in the future, and new ones come below those.
    const newest = page.entries.find((entry) => entry.time <= page.now);
    const range = { before, after: before ? undefined : newest?.key, count_since: lastDay && midnight(lastDay) };
    const reply = await request("history", { ...filter(), ...range });
    if (number !== filterNumber) return;
    const kept = page.entries.filter((entry) => reply.first !== null && entry.key >= reply.first);
    if (kept.length < page.entries.length) return restart();
    const days = [...page.days.filter(({ day }) => day < lastDay), ...reply.days];
    if (before) page = { ...reply, days, entries: [...kept, ...reply.entries] };
    // With more new entries than one reply holds, the list starts again from them.
    else if (reply.older || !kept.length) page = { ...reply, days };
    else page = { ...reply, days, entries: [...reply.entries, ...kept.filter(({ key }) => key <= newest?.key)], older: page.older };
    show();
  },
  (error) => {
    stamps.history = null;
    page = { ...page, problem: error.lost ? "" : sentence(error.message) };
    show();
  },
);

const refreshClips = loader(
  async () => {
    const known = marksChanged || !clips.length ? null : new Date(Date.parse(clips[0].time) - LATE_CLIP_MS);
    marksChanged = false;
    const { fresh, kept } = await request("clips", { since: known });
    const ids = new Set(kept);
    clips = [...fresh, ...clips.filter((clip) => known && new Date(clip.time) < known && ids.has(clip.clip))];
    show();
  },
  () => (stamps.gestures = null),
);

function isClipOf(clip, entry) {
  const nearMs = Math.abs(Date.parse(clip.time) - Date.parse(entry.time));
  return !clip.missed && clip.gesture === entry.gesture && clip.kind === entry.kind && nearMs < SAME_MOMENT_MS;
}

// A clip gives its entry a Review button. One that has no entry, such as a missed try, is a row of its own.
function rows() {
  const { kinds, gesture: name, since, until } = filter();
  const from = page.older ? new Date(page.entries.at(-1).time) : since;
  const passes = ({ kind, gesture, time }) =>
    (!kinds.length || kinds.includes(kind)) &&
    (!name || name === gesture) &&
    !(from && new Date(time) < from) &&
    !(until && new Date(time) >= until);
  const loose = new Set(clips);
  const entries = [...page.entries, ...(page.enabled ? [] : seen.filter(passes))].map((entry) => {
    const clip = clips.find((each) => loose.has(each) && isClipOf(each, entry));
    loose.delete(clip);
    return { ...entry, clip: clip?.clip, marked: clip?.marked };
  });
  return [...entries, ...[...loose].filter(passes)].sort((a, b) => b.time.localeCompare(a.time));
}

// New rows wait while they would move the others from under the pointer, the finger or the focus.
function isInUse() {
  const list = $("entries");
  const hovered = matchMedia("(hover: hover)").matches && list.matches(":hover");
  const touched = Date.now() - touchedMs < TOUCH_HOLD_MS;
  const scrolled = list.checkVisibility() && list.getBoundingClientRect().top < 0;
  return hovered || touched || scrolled || list.parentElement.matches(":has(#entries :focus, #older:focus)");
}

function show() {
  shownOn = dayOf(Date.now());
  const all = rows();
  const oldest = all.findLastIndex((row) => shownKeys.has(row.key));
  const held = isInUse() ? all.filter((row, index) => index < oldest && !shownKeys.has(row.key)) : [];
  const shown = all.filter((row) => !held.includes(row));
  shownKeys = new Set(shown.map((row) => row.key));
  $("newer").hidden = !held.length;
  setText($("newer"), `Show ${held.length} new`);

  const counts = new Map(page.days.map(({ day, counts }) => [day, counts]));
  const withDays = shown.flatMap((row, index) => {
    const day = dayOf(row.time);
    return index && dayOf(shown[index - 1].time) === day ? [row] : [{ key: day, day, name: dayName(day), counts: counts.get(day) }, row];
  });
  showRows($("entries"), withDays, (item) => (item.day ? dayRow(item) : entryRow(item)));
  setText($("history-end"), page.problem || ending(shown.length));
  if (!page.older && document.activeElement === $("older")) $("history-end").focus({ preventScroll: true });
  $("older").hidden = !page.older;
  showDays(counts);
}

function ending(count) {
  if (!page.enabled) return "The history is switched off in the settings. This list misses what happens while the page is closed or hidden.";
  if (page.older || page === BLANK) return "";
  const filtered = FILTERS.some((name) => $(`history-${name}`).value);
  if (filtered) return count ? "Nothing older fits this filter." : "Nothing fits this filter.";
  const kept = page.keep_days ? ` Entries are kept for up to ${counted(page.keep_days, "day")}.` : "";
  return count ? `That is the whole history.${kept}` : "Gestures, faults and changes will appear here.";
}

function dayName(day) {
  const today = dayOf(Date.now());
  const near = { [today]: "Today", [dayOf(midnight(today, -1))]: "Yesterday" }[day];
  return near ?? midnight(day).toLocaleDateString([], { weekday: "short", day: "numeric", month: "short" });
}

const tally = ({ gesture = 0, rejected = 0 } = {}) => `${gesture.toLocaleString()} sent, ${rejected.toLocaleString()} not sent`;

const dayRow = ({ name, counts }) => make("li", { className: "day" }, make("strong", {}, name), counts && make("small", {}, tally(counts)));

function entryRow({ kind, time, title, detail, tone, recognised, clip, marked }) {
  const note = marked && `marked as ${marked === NO_GESTURE ? "a motion to ignore" : quoted(marked)}`;
  const when = make("time", { dateTime: time }, clock(time));
  const more = [detail, note].filter(Boolean).map((text) => ` · ${text}`);
  const heading = make(recognised ? "strong" : "span");
  if (recognised) heading.textContent = title;
  else setText(heading, title);
  return make(
    "li",
    { className: kind === "gesture" || kind === "rejected" ? kind : "note", tone },
    make("span", { className: "what" }, heading, make("small", {}, when, more)),
    clip && rowButton("Review", `${title} at ${clock(time)}`, () => review($("keep-clips"), clip)),
  );
}

function showDays(counts) {
  const [today, chosen] = [dayOf(Date.now()), $("history-day").value];
  const days = [...new Set([today, chosen, ...counts.keys()])].filter(Boolean).sort().reverse();
  setOptions($("history-day"), [["", "All days"], ...days.map((day) => [day, dayName(day)])]);
  const last = chosen && midnight(chosen, CHART_DAYS) <= midnight(today) ? chosen : today;
  const week = Array.from({ length: CHART_DAYS }, (_, index) => dayOf(midnight(last, index + 1 - CHART_DAYS)));
  const most = Math.max(1, ...week.flatMap((day) => ["gesture", "rejected"].map((kind) => counts.get(day)?.[kind] ?? 0)));
  showRows($("days"), week.map((day) => ({ key: day, name: dayName(day), counts: counts.get(day), most, chosen: day === chosen })), dayColumn);
}

function dayColumn({ key: day, name, counts = {}, most, chosen }) {
  const bars = [["accepted", counts.gesture], ["rejected", counts.rejected]].map(([className, count = 0]) => {
    const bar = make("span", { className });
    bar.style.setProperty("--share", count && Math.max(count / most, 0.04));
    return bar;
  });
  // Voice control needs the visible text as the name, so the tally is the description.
  const title = `${name}: ${tally(counts)}`;
  const onclick = () => {
    $("history-day").append(make("option", { value: day }));
    $("history-day").value = chosen ? "" : day;
    $("history-day").shownOptions = null;
    restart();
  };
  const parts = [
    make("span", { className: "bars" }, bars),
    make("strong", {}, String(counts.gesture ?? 0)),
    make("small", {}, midnight(day).toLocaleDateString([], { weekday: "short" })),
  ];
  return make("li", {}, make("button", { title, ariaPressed: String(chosen), onclick }, parts));
}

function restart() {
  filterNumber += 1;
  page = { ...page, entries: [], older: false };
  shownKeys.clear();
  refresh();
}

bind($("keep-clips"), { read: (status) => status.keeping_clips, stored: () => false, action: "keep-clips", fields: (on) => ({ on }) });
for (const name of FILTERS) $(`history-${name}`).onchange = restart;
$("entries").ontouchstart = () => (touchedMs = Date.now());
$("history-end").tabIndex = -1;
$("older").onclick = () => {
  wantsOlder = true;
  refresh();
};
$("newer").onclick = () => {
  shownKeys.clear();
  show();
};
$("clear-history").onclick = async () => {
  const box = make("input", { type: "checkbox", checked: true });
  const withClips = clips.length && make("div", { className: "choices" }, make("label", {}, box, `Also delete its ${counted(clips.length, "clip")}`));
  const body = ["This removes all of this sensor's entries, and cannot be undone. What it has learned stays.", withClips];
  const answers = [changing("Clear", "clear-history", () => ({ with_clips: box.checked }))];
  if ((await ask({ title: "Clear the history?", body, answers })) === undefined) return;
  seen = [];
  restart();
  await refreshClips();
  emit("cleared");
  tell($("clear-history"), box.checked ? "The history is cleared." : "The entries are cleared. The rows that are left are clips.");
};

on("sensor", () => {
  [page, clips, seen] = [BLANK, [], []];
  filterNumber += 1;
  $("history-gesture").value = "";
  show();
});
on("connected", () => (stamps = {}));
on("changed", refreshClips);
on("finding", (finding) => {
  if (page.enabled) return;
  seen = [{ ...finding, key: `${finding.time} ${finding.end_s}` }, ...seen].slice(0, MOST_WHILE_OFF);
  show();
});
on("stamps", (fresh) => {
  if (fresh.history !== stamps.history) refresh();
  // A clip's mark is part of the teaching.
  marksChanged ||= fresh.gestures !== stamps.gestures;
  if (fresh.clips !== stamps.clips || marksChanged) refreshClips();
  stamps = { ...fresh };
});
on("gestures", () => {
  const names = new Set([...overview.gestures.map(({ name }) => name), $("history-gesture").value].filter(Boolean));
  setOptions($("history-gesture"), [["", "Any"], ...[...names].map((name) => [name, name])]);
});
// Whether clips are kept is not known without the daemon.
on("controls", () => ($("keep-clips").parentElement.style.visibility = sensor.status ? "" : "hidden"));
// Rows that waited come in once the list is free, and the days get new names at midnight.
setInterval(() => {
  const free = !$("newer").hidden && !$("newer").matches(":hover, :focus") && !isInUse();
  if (free || shownOn !== dayOf(Date.now())) show();
}, 1000);

// Asking and telling.

import { $, enable, make, prose, scoreTiles, sentence } from "./dom.js";
import { Superseded, emit, on, request } from "./server.js";

const notice = make("p", { id: "notice", className: "banner" });
let busy = false;

export function announce(text) {
  $("announcer").replaceChildren(make("p", {}, ...prose(text)));
}

// The message takes its own room, under the control that caused it, and so covers nothing.
export function tell(control, text, tone = "good") {
  notice.replaceChildren(...prose(text));
  notice.dataset.tone = tone;
  control.closest("[data-notices]").append(notice);
  notice.scrollIntoView({ block: "nearest" });
  // A modal dialog silences the announcer.
  notice.role = control.closest("dialog") ? "alert" : null;
  announce(text);
}

export const clearNotice = () => notice.remove();

// A dialog's error explains why it is still open, so only typing in it clears that.
export function clearError(typed = false) {
  if (notice.dataset.tone === "bad" && (typed || !notice.closest("dialog"))) clearNotice();
}

// A request that the user made. Undefined if it failed, which the user has then been told.
export async function act(control, action, fields, waiting = "") {
  if (waiting) tell(control, waiting, "plain");
  else clearNotice();
  try {
    const reply = await request(action, fields);
    if (waiting) clearNotice();
    return reply;
  } catch (error) {
    if (!(error instanceof Superseded)) tell(control, sentence(error.message), "bad");
  }
}

// Each of `answers` has a `text`, and `send(button)`, which resolves to undefined if it failed. The dialog
// then stays open, with all that was typed in it. Resolves to the reply, or to undefined if the user declines.
export function ask({ title, body = [], answers = [], no = "Cancel" }) {
  const id = `dialog-${document.querySelectorAll("dialog").length}`;
  const buttons = answers.map((answer, index) => make("button", { className: index || answer.risky ? "" : "primary", answer }, answer.text));
  const decline = make("button", { type: "button", onclick: () => dialog.close() }, no);
  const heading = make("h2", { id, tabIndex: -1 }, title);
  const parts = body.map((part) => (typeof part === "string" ? make("p", {}, prose(part)) : part));
  const form = make("form", {}, heading, parts, make("div", { className: "buttons" }, buttons, decline));
  const dialog = make("dialog", {}, form);
  let sending, reply;
  form.dataset.notices = "";
  form.onsubmit = async (event) => {
    event.preventDefault();
    if (sending) return;
    [...buttons, decline].forEach((button) => enable(button, false));
    reply = await (sending = event.submitter.answer.send(event.submitter));
    sending = null;
    [...buttons, decline].forEach((button) => enable(button, true));
    if (reply !== undefined) dialog.close();
  };
  dialog.oncancel = (event) => sending && event.preventDefault();
  dialog.setAttribute("aria-labelledby", id);
  document.body.append(dialog);
  dialog.showModal();
  // On no button, so that a second Enter confirms nothing unread.
  const field = form.querySelector("input[type=text]");
  (field ?? heading).focus();
  field?.select();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      dialog.remove();
      resolve(sending ?? reply);
    };
  });
}

// An answer that asks the server for a change. `fields` may be a function, to read a form.
// If the reply is lost and the user tries again, `once` gets them that reply.
export function changing(text, action, fields) {
  const once = crypto.getRandomValues(new Uint32Array(2)).join("-");
  const send = (button) => act(button, action, { ...(typeof fields === "function" ? fields() : fields), once }, "Working on it…");
  return { text, send };
}

// Sees a change through. `begin` resolves to the server's first reply: an outcome, or a proposal to confirm.
// The server holds each proposal ready, so a confirmation saves what was shown or is refused.
export async function change(control, begin) {
  if (busy) return tell(control, "The last change is still being worked out. Try again in a moment.", "plain");
  busy = true;
  let reply;
  try {
    reply = await begin();
    while (reply?.proposal) reply = await ask(confirmation(reply.proposal));
  } finally {
    busy = false;
  }
  if (!reply) return;
  emit("changed");
  tell(control, reply.outcome.lines.join("\n"), reply.outcome.works ? "good" : "warn");
}

function confirmation({ id, change, report, score, room, warnings, rename_offer: offer }) {
  const answers = [{ ...changing(warnings.length ? "Go ahead anyway" : "Save", "confirm", { id }), risky: warnings.length }];
  if (offer) answers.unshift(changing(`Rename “${offer[0]}” to “${offer[1]}” instead`, "rename-instead", { id }));
  const body = [
    score && make("dl", { className: "scores" }, scoreTiles(lessonScores(score, room))),
    report.map(sentence).join("\n"),
    ...warnings.map((warning) => make("p", { className: "banner", tone: "warn" }, prose(sentence(warning)))),
  ];
  return { title: `${sentence(change).slice(0, -1)}?`, body, answers };
}

const lessonScores = ({ checked, heard, twice }, room) => [
  ["right", `${heard} of ${checked}`, heard === checked ? "good" : "bad"],
  ["fired twice", twice, twice && "bad"],
  ...(room ? [["set off by the room", room.events, room.events && "bad"]] : []),
];

addEventListener("input", () => clearError(true));
on("sensor", () => {
  clearNotice();
  document.querySelectorAll("dialog").forEach((dialog) => dialog.close());
});

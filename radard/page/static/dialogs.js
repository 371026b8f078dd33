// Asking and telling.

import { $ } from "./dom.js";

const TOAST_MS = 12000;
let toastTimer;

export function tell(text, tone = "good") {
  const toast = $("toast");
  toast.hidden = false;
  toast.dataset.tone = tone;
  toast.querySelector("p").textContent = text;
  clearTimeout(toastTimer);
  // An error stays until it has been read.
  if (tone === "good") toastTimer = setTimeout(hush, TOAST_MS);
}

export function hush() {
  $("toast").hidden = true;
}

// Resolves to whether the user said yes.
export function showModal(dialog) {
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => resolve(dialog.returnValue === "yes"), { once: true });
  });
}

// Resolves to null if cancelled; else to the text typed, where `answer` asks for one.
export async function ask({ title, text = "", yes, answer }) {
  const field = $("question-answer");
  const typed = answer !== undefined;
  $("question-title").textContent = title;
  $("question-text").textContent = text;
  $("question-yes").textContent = yes;
  Object.assign(field, { hidden: !typed, required: typed, value: answer ?? "" });
  const closed = showModal($("question"));
  (typed ? field : $("question-no")).focus();
  field.select();
  return (await closed) ? field.value : null;
}

$("toast").querySelector("button").onclick = hush;

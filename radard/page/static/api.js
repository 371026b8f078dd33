// Requests to the server.

import { ask, hush, tell } from "./dialogs.js";
import { sentence } from "./dom.js";

export const session = { sensor: null, onChange: () => {} };

const given = new URLSearchParams(location.search).get("token");
if (given) {
  localStorage.token = given;
  history.replaceState(null, "", location.pathname + location.hash);
}

export const UNREACHABLE = "the page's server does not answer; check that `radard ui` is running";

export async function request(action, fields = {}) {
  const body = JSON.stringify({ sensor: session.sensor, ...fields });
  const response = await fetch(`/api/${action}`, { method: "POST", body, headers: { Authorization: `Bearer ${localStorage.token}` } }).catch(() => {
    throw new Error(UNREACHABLE);
  });
  if (!response.headers.get("Content-Type")?.includes("json")) {
    throw new Error((await response.text()).replace(/\.$/, ""));
  }
  const reply = await response.json();
  if (!response.ok) throw Object.assign(new Error(reply.error), { warnings: reply.warnings });
  return reply;
}

// A request that the user made: asks before doing harm, and says how it went. Undefined if it failed.
export async function act(action, fields = {}) {
  hush();
  try {
    return await request(action, fields);
  } catch (error) {
    if (!error.warnings) return tell(sentence(error.message), "bad");
    const text = error.warnings.map(sentence).join("\n\n");
    const agreed = await ask({ title: "Before you go on", text, yes: "Go ahead anyway" });
    return agreed === null ? undefined : act(action, { ...fields, consent: true });
  }
}

// Changes the model. A second click meanwhile is ignored, or Undo would go back two steps.
export async function change(action, fields) {
  if (document.body.ariaBusy === "true") return;
  document.body.ariaBusy = "true";
  const outcome = await act(action, fields);
  document.body.ariaBusy = "false";
  if (outcome) tell(outcome.lines.join("\n"));
  session.onChange();
}

// The trial: it asks for gestures, counts what was heard, and offers to learn from each mistake.

import { act, ask, change, changing } from "./dialogs.js";
import { $, NO_GESTURE, make, quoted, rowButton, scoreTiles, sentence, setText, showRows } from "./dom.js";
import { overview } from "./gestures.js";
import { Scope } from "./scope.js";
import { on } from "./server.js";

let trial = null;

function show(fresh) {
  const begun = fresh?.listening && !trial?.listening && $("trial").contains(document.activeElement);
  trial = fresh;
  const { listening = false, report } = trial ?? {};
  $("trial-tab").classList.toggle("active", listening);
  setText($("trial-run"), listening ? "Stop the trial" : "Start the trial");
  $("trial-live").hidden = !listening;
  $("trial-report").hidden = !report;
  if (listening) {
    setText($("trial-feedback"), trial.feedback && `Last one: ${trial.feedback}`);
    setText($("trial-prompt"), trial.prompt);
    setText($("trial-how"), overview.guides[trial.asked]?.card ?? "");
    Object.assign($("trial-progress"), { max: trial.steps, value: Math.max(trial.step - 1, 0) });
  }
  if (begun) $("trial-live").scrollIntoView({ block: "nearest" });
  if (report) showReport(report);
}

function showReport({ asked, hits, misses, wrong, false_events: falseEvents, lines, mistakes, passed, verdict, next_step: nextStep }) {
  $("trial-verdict").dataset.tone = passed === null ? "plain" : passed ? "good" : "warn";
  [verdict, nextStep].forEach((text, index) => setText($("trial-verdict").children[index], text));
  const scores = [
    ["heard", `${hits} of ${asked}`, asked && hits === asked && "good"],
    ["missed", misses, misses && "bad"],
    ["taken for another", wrong, wrong && "bad"],
    ["false events", falseEvents, falseEvents && "bad"],
  ];
  $("trial-scores").replaceChildren(...scoreTiles(scores));
  setText($("trial-lines"), [trial.notice, lines.slice(1).join(" ")].filter(Boolean).join("\n"));
  const rows = mistakes.map((each) => ({ ...each, key: each.number, learned: trial.learned.includes(each.number) }));
  showRows($("mistakes"), rows, row);
}

// Learning a motion that was not the one asked for would spoil the gesture, so it is shown first.
async function askToLearn({ number, wanted, description }) {
  const fields = { id: trial.id, number };
  const motion = await act($("trial-title"), "show-mistake", fields);
  if (!motion) return;
  const canvas = make("canvas", { role: "img", ariaLabel: "Speed of the motion" });
  const scope = new Scope(canvas, { live: false });
  motion.strips.forEach((strip) => scope.add(strip));
  scope.mark({ ...motion, title: "", sent: false });
  const [title, yes] =
    wanted === NO_GESTURE ? ["Was this a motion to ignore?", "Yes, I meant no gesture"] : [`Did you make ${quoted(wanted)} here?`, "Yes, I made it"];
  return ask({ title, body: [canvas, sentence(description)], answers: [changing(yes, "learn-mistake", fields)], no: "No" });
}

function row(mistake) {
  const { number, description, learnable, learned } = mistake;
  const learn = () => askToLearn(mistake);
  return make(
    "li",
    {},
    make("span", { className: "what" }, sentence(description), learned && make("small", {}, "Learned.")),
    learnable && !learned && rowButton("Learn", `from mistake ${number}`, () => change($("trial-title"), learn)),
  );
}

$("trial-run").onclick = () => {
  if (trial?.listening) act($("trial-run"), "stop", { id: trial.id });
  else if ($("trial-rounds").reportValidity()) act($("trial-run"), "start-trial", { rounds: $("trial-rounds").valueAsNumber || 0 });
};
on("session", (session) => show(session.trial));
on("sensor", () => show(null));

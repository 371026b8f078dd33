// The trial: it asks for gestures, counts what was heard, and offers to learn from each mistake.

import { act, change } from "./dialogs.js";
import { $, make, rowButton, scoreTiles, sentence, setText, showRows } from "./dom.js";
import { overview } from "./gestures.js";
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

function showReport({ asked, hits, misses, wrong, false_events: falseEvents, lines, mistakes }) {
  const scores = [
    ["heard", `${hits} of ${asked}`, asked && hits === asked && "good"],
    ["missed", misses, misses && "bad"],
    ["taken for another", wrong, wrong && "bad"],
    ["false events", falseEvents, falseEvents && "bad"],
  ];
  $("trial-scores").replaceChildren(...scoreTiles(scores));
  setText($("trial-lines"), [trial.notice, ...lines].filter(Boolean).join("\n"));
  const rows = mistakes.map((each) => ({ ...each, key: each.number, learned: trial.learned.includes(each.number) }));
  showRows($("mistakes"), rows, row);
}

function row({ number, description, learnable, learned }) {
  const learn = () => act($("trial-title"), "learn-mistake", { id: trial.id, number }, "Checking what this would change…");
  return make(
    "li",
    {},
    make("span", { className: "what" }, sentence(description), learned && make("small", {}, "Learned.")),
    learnable && !learned && rowButton("Learn", `from mistake ${number}`, () => change($("trial-title"), learn)),
  );
}

$("trial-run").onclick = () => {
  if (trial?.listening) act($("trial-run"), "stop", { id: trial.id });
  else if ($("trial-rounds").reportValidity()) act($("trial-run"), "start-trial", { number: $("trial-rounds").valueAsNumber || 0 });
};
on("session", (session) => show(session.trial));
on("sensor", () => show(null));

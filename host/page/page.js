// Signing in, choosing a task, and polling.

import { Failure, forgetToken, get, hasToken, keepToken, messageOf } from "./api.js";
import { arrange, el, fill, find, onSubmit } from "./dom.js";
import { TaskView } from "./task.js";
import { addressOf, needsPerson, showTasks } from "./tasks.js";

const POLL_MS = 1000;
const HIDDEN_POLL_MS = 10_000;
/** The list costs the service a read for each task, so it is asked for less often. */
const LIST_MS = 3000;
const REFUSALS = new Map([
  [401, "The service does not know this token. It may be mistyped or revoked."],
  [403, "The service refused this token. An agent’s token cannot sign in here."],
]);

const main = find(document, "#view");
const token = find(document, "#token", HTMLInputElement);
const blank = el("div", "blank");

/** @type {Status[]} */
let tasks = [];
let listedAt = -Infinity;
/** @type {TaskView | undefined} */
let view;
/** Ends the wait between two polls, or skips the next one if a poll is under way. */
let wake = () => {};

const chosenTask = () => new URLSearchParams(location.hash.slice(1)).get("task");

async function poll() {
  if (performance.now() - listedAt >= LIST_MS) {
    tasks = await get("tasks");
    listedAt = performance.now();
  }
  if (!chosenTask() && tasks.length > 0) {
    history.replaceState(null, "", addressOf((tasks.find(needsPerson) ?? tasks[0]).task));
  }
  const task = tasks.find((status) => status.task === chosenTask())?.task;
  if (task !== view?.task) view = task ? new TaskView(task) : undefined;
  arrange(main, [view?.element ?? blank]);
  showSession();
  showOverview();
  if (view) {
    const standing = await view.update();
    tasks = tasks.map((status) => (status.task === task ? standing : status));
    showOverview();
  } else {
    explainBlank();
  }
}

function showOverview() {
  const task = view?.task;
  showTasks(tasks, task);
  const needy = tasks.filter(needsPerson).length;
  document.title = `${needy > 0 ? `(${needy}) ` : ""}${task ? `${task} · ` : ""}Remit`;
}

function explainBlank() {
  const task = chosenTask();
  fill(
    blank,
    el("h1", "", task ? "No such task" : "No tasks yet"),
    task
      ? el("p", "", "The service has no contract for ", el("code", "", task), ".")
      : el("p", "", "Start the service with ", el("code", "", "--contract FILE"), ", or register one through its API."),
  );
}

/** @param {string} [trouble] */
function showLink(trouble) {
  const link = find(document, "#link");
  link.dataset.tone = trouble ? "bad" : "good";
  fill(link, trouble ? "Not updating" : "Live");
  fill(find(document, "#trouble"), trouble && `${trouble} What you see may be out of date. Trying again…`);
}

/** @param {string} [refusal] */
function showSession(refusal) {
  find(document, "#sign-in").hidden = hasToken();
  for (const part of ["#work", "#link", "#sign-out"]) find(document, part).hidden = !hasToken();
  if (hasToken()) return;
  [tasks, listedAt, view] = [[], -Infinity, undefined];
  arrange(main, []);
  showOverview();
  showLink();
  fill(find(document, "#refusal"), refusal);
  token.focus();
}

/** @param {unknown} error */
function showFailure(error) {
  const refusal = error instanceof Failure && REFUSALS.get(error.status);
  if (refusal) forgetToken();
  showSession(refusal || undefined);
  if (!refusal) showLink(messageOf(error).replace(/\.?$/, "."));
}

onSubmit(find(document, "#sign-in form", HTMLFormElement), () => {
  keepToken(token.value.trim());
  token.value = "";
  wake();
});
find(document, "#sign-out").addEventListener("click", () => {
  forgetToken();
  location.reload();
});
find(document, "#filter").addEventListener("input", showOverview);
addEventListener("hashchange", () => wake());
addEventListener("online", () => wake());
document.addEventListener("visibilitychange", () => wake());

showSession();
for (;;) {
  const woken = new Promise((resolve) => {
    wake = () => resolve(undefined);
  });
  if (hasToken()) await poll().then(() => showLink(), showFailure);
  await Promise.race([
    woken,
    new Promise((resolve) => setTimeout(resolve, document.hidden ? HIDDEN_POLL_MS : POLL_MS)),
  ]);
}

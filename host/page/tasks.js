// The list of tasks.

import { arrange, el, fill, find } from "./dom.js";
import { count } from "./values.js";

const MOST_LISTED = 100;
const FILTER_FROM = 10;

const list = find(document, "#tasks");
const filter = find(document, "#filter", HTMLInputElement);

/** @type {Map<string, HTMLLIElement>} */
let items = new Map();

/** @param {Status} status */
export const needsPerson = (status) => status.halted || status.waiting.length > 0;

/** @param {string} task */
export const addressOf = (task) => `#${new URLSearchParams({ task })}`;

/**
 * @param {HTMLElement} mark
 * @param {Status} status
 */
export function showState(mark, status) {
  const [tone, words] = stateOf(status);
  mark.dataset.tone = tone;
  fill(mark, words);
}

/** @param {Status} status */
function stateOf({ halted, waiting, run, run_ended: hasEnded }) {
  if (halted) return ["bad", "Halted"];
  if (waiting.length > 0) return ["warn", `${waiting.length} waiting`];
  if (!run) return ["", "No run yet"];
  return hasEnded ? ["", "Ended"] : ["good", "Running"];
}

/** @param {string} task */
function item(task) {
  const link = el("a", "", el("span", "name", task), " ", el("span", "mark"));
  link.href = addressOf(task);
  return el("li", "", link);
}

/**
 * The order is by name, so that no entry moves when its state changes. Need only decides which fit in a long list.
 * @param {Status[]} tasks
 * @param {string | undefined} current
 */
export function showTasks(tasks, current) {
  const matching = tasks.filter(({ task }) => task.toLowerCase().includes(filter.value.toLowerCase()));
  const rank = (/** @type {Status} */ status) => Number(status.task === current || needsPerson(status));
  const listed = matching.toSorted((one, other) => rank(other) - rank(one)).slice(0, MOST_LISTED);
  listed.sort((one, other) => one.task.localeCompare(other.task, "en", { numeric: true }));
  items = new Map(
    listed.map((status) => {
      const element = items.get(status.task) ?? item(status.task);
      find(element, "a").ariaCurrent = status.task === current ? "page" : null;
      showState(find(element, ".mark"), status);
      return [status.task, element];
    }),
  );
  arrange(list, [...items.values()]);
  filter.hidden = tasks.length < FILTER_FROM;
  const unlisted = matching.length - listed.length;
  fill(find(document, "#unlisted"), unlisted > 0 && `Filter to see ${count(unlisted, "more task")}.`);
}

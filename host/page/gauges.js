// Budgets, outcome targets and warnings.

import { el, fill, find } from "./dom.js";
import { count, lines } from "./values.js";

const MOST_TARGETS = 20;
const WINDOWS = new Map([
  [null, "this run"],
  [60, "last minute"],
  [3600, "last hour"],
  [86400, "last day"],
]);

/**
 * @param {HTMLElement} aside
 * @param {Standing} standing
 */
export function showGauges(aside, { budgets, targets, undelivered_alerts: alerts, contract_error: error }) {
  fill(
    find(aside, ".warnings"),
    error && el("div", "warning", el("h2", "", "The contract does not load"), lines(error)),
    alerts > 0 && el("p", "warning", `${count(alerts, "alert")} not yet delivered.`),
  );
  fill(
    find(aside, ".budgets ul"),
    ...budgets.map(budget),
    !budgets.length && el("li", "faint", "The contract sets none."),
  );

  const trouble = (/** @type {Target} */ { streak, unreported }) => streak + unreported;
  const worst = targets.filter(({ target }) => target).sort((one, other) => trouble(other) - trouble(one));
  const unlisted = worst.length - MOST_TARGETS;
  find(aside, ".targets").hidden = worst.length === 0;
  fill(find(aside, ".targets ul"), ...worst.slice(0, MOST_TARGETS).map(outcome));
  fill(find(aside, ".targets > p"), unlisted > 0 && `And ${count(unlisted, "more target")}.`);
}

/** @param {Budget} budget */
function budget({ tool, argument, window_seconds: seconds, limit, used }) {
  const [what, when] = [argument ? `${tool}.${argument}` : (tool ?? "All calls"), WINDOWS.get(seconds)];
  const share = Number(limit) > 0 ? Number(used) / Number(limit) : 1;
  const bar = el("meter", share >= 1 ? "spent" : share >= 0.8 ? "low" : "");
  bar.value = share;
  bar.ariaLabel = `${what}, ${when}`;
  bar.ariaValueText = `${used} of ${limit}`;
  return el(
    "li",
    "",
    el("span", "", el(tool ? "code" : "span", "", what), el("span", "faint", ` ${when}`)),
    el("span", "figure", used, el("span", "faint", ` / ${limit}`)),
    bar,
  );
}

/** @param {Target} target */
const outcome = ({ tool, target, hits, misses, streak, unreported }) =>
  el(
    "li",
    "",
    el("code", "", target),
    el(
      "p",
      "faint",
      `${tool} · ${hits} met`,
      misses > 0 && `, ${misses} missed`,
      streak > 0 && el("span", "bad", ` (${streak} in a row)`),
      unreported > 0 && `, ${unreported} unreported`,
    ),
  );

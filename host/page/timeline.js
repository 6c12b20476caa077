// A bounded window on the task's events, newest first, which follows the ledger's end unless it was moved away.

import { get, messageOf } from "./api.js";
import { arrange, fill, find, isInUse, onSubmit } from "./dom.js";
import { Row } from "./rows.js";
import { count } from "./values.js";

const PAGE = 100;
const MOST_EVENTS = 500;
const PROBE = 8;

/** @param {string | undefined} id Such as `c-41`. */
const numberOf = (id) => Number(id?.slice(2) ?? 0);

export class Timeline {
  /** @type {Entry[]} Oldest first, with no gaps. */
  #events = [];
  /** @type {Map<number, Row>} */
  #rows = new Map();
  #head = 0;
  /** The events up to this one are known to be pruned. */
  #floor = 0;
  #isFollowing = true;
  /** @type {Promise<unknown>} */
  #queue = Promise.resolve();
  #task;
  #element;
  #list;

  /**
   * @param {string} task
   * @param {HTMLElement} element
   */
  constructor(task, element) {
    this.#task = task;
    this.#element = element;
    this.#list = find(element, "ol");
    find(element, ".older").addEventListener("click", () => this.#onRequest(() => this.#older()));
    find(element, ".newer").addEventListener("click", () => this.#onRequest(() => this.#newer()));
    find(element, ".latest").addEventListener("click", () => this.#onRequest(() => this.#moveTo(this.#head)));
    onSubmit(find(element, "form", HTMLFormElement), () => this.jump(find(element, "input", HTMLInputElement).value));
  }

  get #first() {
    return this.#events[0]?.seq ?? 0;
  }

  get #last() {
    return this.#events.at(-1)?.seq ?? 0;
  }

  /** @param {number} head The number of the ledger's last event. */
  update(head) {
    return this.#inTurn(async () => {
      this.#head = Math.max(head, this.#last);
      const fresh = this.#head - this.#last;
      if (fresh === 0 || !this.#isFollowing) return;
      const wouldDrop = fresh > PAGE || this.#events.length + fresh > MOST_EVENTS;
      const isBeingRead = isInUse(this.#list) || this.#element.querySelector(":focus, [open]") !== null;
      if (wouldDrop && isBeingRead) this.#isFollowing = false;
      else await (fresh > PAGE ? this.#moveTo(head) : this.#newer());
    });
  }

  /** @param {string} id A call's or a run's. */
  jump(id) {
    return this.#onRequest(async () => {
      const isWanted = (/** @type {Entry} */ { event, call, run }) =>
        (event === "call" && call === id) || (event === "run_started" && run === id);
      const found = this.#events.find(isWanted) ?? (await this.#search(id));
      if (!found) {
        this.#element.scrollIntoView({ block: "start" });
        throw new Error(`The ledger does not hold ${id}.`);
      }
      if (found.seq < this.#first || found.seq > this.#last) await this.#moveTo(found.seq + PAGE / 2);
      this.#render();
      this.#list.querySelector("[aria-current]")?.removeAttribute("aria-current");
      const row = this.#rows.get(found.seq);
      row?.element.setAttribute("aria-current", "true");
      row?.element.scrollIntoView({ block: "center" });
      row?.summary.focus({ preventScroll: true });
    });
  }

  /**
   * Calls and runs are numbered in the ledger's order, so bisection finds the first event of one.
   * @param {string} id
   */
  async #search(id) {
    const field = id.startsWith("c") ? "call" : "run";
    let [low, high] = [0, this.#head];
    let found;
    while (low < high) {
      const middle = Math.floor((low + high) / 2);
      const next = await this.#firstAfter(middle, ({ event }) => field === "run" || event === "call");
      if (next && numberOf(next[field]) < numberOf(id)) low = next.seq;
      else [high, found] = [middle, next];
    }
    return found?.[field] === id ? found : undefined;
  }

  /**
   * @param {number} after
   * @param {(event: Entry) => boolean} fits
   * @returns {Promise<Entry | undefined>}
   */
  async #firstAfter(after, fits) {
    const events = await this.#read(after, PROBE);
    return events.find(fits) ?? (events.length < PROBE ? undefined : this.#firstAfter(events[PROBE - 1].seq, fits));
  }

  /** @param {number} seq The last event to show. */
  async #moveTo(seq) {
    this.#events = await this.#read(Math.min(seq, this.#head) - PAGE, PAGE);
    this.#isFollowing = this.#last >= this.#head;
  }

  async #newer() {
    const [last, newer] = [this.#last, await this.#read(this.#last, PAGE)];
    const kept = newer[0]?.seq > last + 1 ? [] : this.#events;
    this.#events = [...kept, ...newer].slice(-MOST_EVENTS);
    this.#isFollowing = this.#last >= this.#head;
  }

  async #older() {
    const older = (await this.#read(this.#first - 1 - PAGE, PAGE)).filter(({ seq }) => seq < this.#first);
    this.#events = [...older, ...this.#events].slice(0, MOST_EVENTS);
    this.#isFollowing = this.#last >= this.#head;
  }

  /**
   * @param {number} after
   * @param {number} limit
   */
  async #read(after, limit) {
    const { events } = await get("events", { task: this.#task, after: Math.max(after, 0), limit });
    if (events[0]?.seq > after + 1) this.#floor = events[0].seq - 1;
    return events;
  }

  /**
   * Moves of the window take turns, because each starts where the last one ended.
   * @param {() => Promise<void>} move
   */
  #inTurn(move) {
    const moved = this.#queue.then(move).then(() => this.#render());
    this.#queue = Promise.allSettled([moved]);
    return moved;
  }

  /** @param {() => Promise<void>} move */
  async #onRequest(move) {
    const problem = await this.#inTurn(move).then(() => "", messageOf);
    fill(find(this.#element, "[role=alert]"), problem);
  }

  #render() {
    const rows = new Map();
    const calls = new Map();
    for (const event of this.#events) {
      if (event.event === "result" && calls.has(event.call)) {
        calls.get(event.call).conclude(event);
        continue;
      }
      rows.set(event.seq, this.#rows.get(event.seq) ?? new Row(event));
      if (event.event === "call") calls.set(event.call, rows.get(event.seq));
    }
    this.#rows = rows;
    arrange(this.#list, [...rows.values()].map((row) => row.element).reverse());
    find(this.#element, ".idle").hidden = this.#head > 0;
    find(this.#element, ".older").hidden = this.#first <= this.#floor + 1;
    find(this.#element, ".paging").hidden = this.#isFollowing;
    fill(find(this.#element, ".latest"), `Latest (${count(this.#head - this.#last, "newer event")})`);
  }
}

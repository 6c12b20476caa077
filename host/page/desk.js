// The cards that wait for a decision. A press must never land on a card that the person did not mean, so new cards
// go at the end, closed ones keep their room while the person is at the desk, and a button that did move pauses.

import { messageOf } from "./api.js";
import { announce, button, el, fill, find, isInUse } from "./dom.js";

const PAUSE_MS = 600;
/** How long a closed card stays at least, so that its verdict can be read. */
const LINGER_MS = 2000;

export class Card {
  /** @type {Map<HTMLButtonElement, () => boolean>} */
  #buttons = new Map();
  #verdict = el("p", "verdict");
  #isBusy = false;
  #pausedUntil = 0;
  /** @type {number | undefined} */
  closedAt;

  /**
   * @param {string} classes
   * @param {string} name For screen readers.
   * @param {import("./dom.js").Child[]} content
   */
  constructor(classes, name, ...content) {
    this.footer = el("footer", "", this.#verdict);
    this.element = el("article", `card ${classes}`, ...content, this.footer);
    this.element.ariaLabel = name;
  }

  /**
   * @param {string} classes
   * @param {string} label
   * @param {() => Promise<string>} decide Gives the verdict in words.
   */
  offer(classes, label, decide, isPossible = () => true) {
    const element = button(classes, label, async () => {
      if (element.ariaDisabled === "true") return;
      this.#isBusy = true;
      this.refresh();
      await decide().then(
        (verdict) => this.#conclude(verdict),
        (error) => this.#say(messageOf(error), true),
      );
      this.#isBusy = false;
      this.refresh();
    });
    this.#buttons.set(element, isPossible);
    this.#verdict.before(element);
    return element;
  }

  /** The service no longer lists it. */
  withdraw() {
    if (this.closedAt === undefined) this.#conclude("No longer waiting.");
  }

  pause() {
    const until = performance.now() + PAUSE_MS;
    this.#pausedUntil = until;
    this.refresh();
    setTimeout(() => {
      if (this.#pausedUntil === until) this.#pausedUntil = 0;
      this.refresh();
    }, PAUSE_MS);
  }

  /** Unlike `disabled`, `aria-disabled` leaves the keyboard's focus where it is. */
  refresh() {
    const isShut = this.#isBusy || this.closedAt !== undefined || this.#pausedUntil > 0;
    for (const [element, isPossible] of this.#buttons) element.ariaDisabled = String(isShut || !isPossible());
  }

  /** @param {string} verdict */
  #conclude(verdict) {
    this.closedAt = performance.now();
    this.element.classList.add("closed");
    for (const choice of this.element.querySelectorAll("input")) choice.disabled = true;
    this.#say(verdict, false);
    this.refresh();
  }

  /**
   * @param {string} words
   * @param {boolean} isBad
   */
  #say(words, isBad) {
    fill(this.#verdict, words);
    this.#verdict.classList.toggle("bad", isBad);
    announce(`${this.element.ariaLabel}: ${words}`);
  }
}

export class Desk {
  /** @type {Map<string, Card>} */
  #listed = new Map();
  /** @type {Set<Card>} */
  #shown = new Set();
  #element;

  /** @param {HTMLElement} element */
  constructor(element) {
    this.#element = element;
  }

  /** @param {string} key */
  has(key) {
    return this.#listed.has(key);
  }

  /**
   * @param {string[]} keys What waits now.
   * @param {Map<string, () => Card>} makers For those that are new.
   */
  update(keys, makers) {
    const place = (/** @type {Card} */ card) => Math.round(card.footer.getBoundingClientRect().top);
    const before = new Map([...this.#shown].map((card) => [card, place(card)]));
    for (const [key, card] of this.#listed) {
      if (keys.includes(key)) continue;
      card.withdraw();
      this.#listed.delete(key);
    }
    this.#sweep();
    for (const [key, make] of makers) if (!this.has(key)) this.#add(key, make());
    find(this.#element, ".idle").hidden = this.#shown.size > 0;
    for (const card of this.#shown) if (place(card) !== before.get(card)) card.pause();
  }

  /**
   * @param {string} key
   * @param {Card} card
   */
  #add(key, card) {
    this.#listed.set(key, card);
    this.#shown.add(card);
    find(this.#element, ".cards").append(card.element);
    announce(`${card.element.ariaLabel} waits for you.`);
  }

  #sweep() {
    if (this.#element.matches(":hover") || isInUse(this.#element)) return;
    for (const card of this.#shown) {
      if (card.closedAt === undefined || performance.now() - card.closedAt < LINGER_MS) continue;
      card.element.remove();
      this.#shown.delete(card);
    }
  }
}

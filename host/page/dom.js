// Building the document. Every string goes through `visible`, and none is ever parsed as markup.

/** @typedef {Node | string | false | null | undefined} Child */

/** The same set as the gate's `is_unseen`. */
const UNSEEN = /([\p{Cc}\p{Default_Ignorable_Code_Point}\u2028\u2029\ufff9-\ufffb])/u;
const SPACING = new Map([
  ["\n", "break"],
  ["\t", "tab"],
]);

/**
 * Marks each character that would not show, so that it differs from text that merely spells its escape.
 * @param {string} text
 */
function visible(text) {
  return text.split(UNSEEN).map((part, index) => {
    if (index % 2 === 0) return part;
    const mark = document.createElement("span");
    mark.className = SPACING.get(part) ?? "unseen";
    mark.textContent = SPACING.has(part) ? part : `\\u{${part.codePointAt(0)?.toString(16)}}`;
    return mark;
  });
}

/** @param {Child[]} children */
const nodes = (children) =>
  children.flatMap(
    (child) => /** @type {(Node | string)[]} */ (typeof child === "string" ? visible(child) : child || []),
  );

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} classes
 * @param {Child[]} children
 */
export function el(tag, classes, ...children) {
  const element = document.createElement(tag);
  if (classes) element.className = classes;
  element.append(...nodes(children));
  return element;
}

/**
 * @param {string} classes
 * @param {string} label
 * @param {() => void} onPress
 */
export function button(classes, label, onPress) {
  const element = el("button", classes, label);
  element.type = "button";
  element.addEventListener("click", onPress);
  return element;
}

/**
 * Replaces only the children that differ, so that a selection in the others survives.
 * @param {Element} parent
 * @param {Child[]} children
 */
export function fill(parent, ...children) {
  const fresh = el("div", "", ...children);
  fresh.normalize();
  parent.normalize();
  const [old, wanted] = [[...parent.childNodes], [...fresh.childNodes]];
  for (const [index, node] of wanted.entries()) {
    if (index >= old.length) parent.append(node);
    else if (!old[index].isEqualNode(node)) old[index].replaceWith(node);
  }
  for (const node of old.slice(wanted.length)) node.remove();
}

/**
 * Makes `wanted` the children of `parent`. Those that stay, in the same order, are not touched and keep their focus.
 * @param {Element} parent
 * @param {Element[]} wanted
 */
export function arrange(parent, wanted) {
  const kept = new Set(wanted);
  for (const child of [...parent.children]) if (!kept.has(child)) child.remove();
  let next = parent.firstElementChild;
  for (const child of wanted) {
    if (child === next) next = child.nextElementSibling;
    else parent.insertBefore(child, next);
  }
}

/**
 * @template {Element} Kind
 * @param {ParentNode} root
 * @param {string} selector
 * @param {new () => Kind} [kind]
 * @returns {Element extends Kind ? HTMLElement : Kind}
 */
export function find(root, selector, kind) {
  const found = root.querySelector(selector);
  if (!(found instanceof (kind ?? HTMLElement))) throw new Error(`the page lacks ${selector}`);
  return /** @type {never} */ (found);
}

/**
 * @param {HTMLFormElement} form
 * @param {() => void} act
 */
export function onSubmit(form, act) {
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    act();
  });
}

/**
 * Whether the person has the keyboard's focus or a selection in `element`.
 * @param {Element} element
 */
export function isInUse(element) {
  const selection = getSelection();
  const isSelected = selection?.type === "Range" && selection.containsNode(element, true);
  return isSelected || element.querySelector(":focus-visible") !== null;
}

/**
 * Tells a screen reader.
 * @param {string} text
 */
export const announce = (text) => fill(find(document, "#spoken"), text);

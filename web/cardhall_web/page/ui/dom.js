// Building and updating elements. Strings always become text nodes, so no name can become markup.

/** @typedef {Node | string | number | false | null | undefined} Leaf */
/** @typedef {Leaf | Leaf[] | Leaf[][]} Child */
/** @typedef {string | number | boolean | null | undefined} Value */
/** @typedef {Record<string, Value | Record<string, Value> | ((event: any) => unknown)>} Props */

const BUSY = "aria-busy";
const HANDLERS = /** @type {const} */ (["onclick", "oninput", "onchange", "onsubmit", "onkeydown"]);

/**
 * An element. `vars` sets CSS variables, and `key` tells `redraw` which element this one replaces.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Props} props
 * @param {Child[]} children
 */
export function h(tag, props = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(props)) {
    if (value === undefined || value === null) continue;
    if (typeof value === "function") {
      Object.assign(element, { [name]: value });
    } else if (typeof value === "object") {
      for (const [key, each] of Object.entries(value))
        element.style.setProperty(`--${key}`, `${each}`);
    } else if (name.startsWith("aria-") || typeof value !== "boolean") {
      element.setAttribute(name === "key" ? "data-key" : name, `${value}`);
    } else {
      element.toggleAttribute(name, value);
    }
  }
  element.append(...nodes(children));
  return element;
}

/**
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 * @param {(Node | string)[]} children
 */
export function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, `${value}`);
  element.append(...children);
  return element;
}

/** @param {Child} label @param {() => unknown} onclick @param {Props} props */
export function button(label, onclick, props = {}) {
  return h("button", { type: "button", class: "button", onclick, ...props }, label);
}

/**
 * A button for work that takes a while. Until that is done, it shows that it waits and takes no press.
 * @param {Child} label
 * @param {() => Promise<unknown>} work
 * @param {Props} props
 */
export function action(label, work, props = {}) {
  const onclick = (/** @type {{currentTarget: Element}} */ event) =>
    oneAtATime(event.currentTarget, work);
  return button(label, work, { ...props, onclick });
}

/**
 * The element is not disabled, as that would take the keyboard's focus away.
 * @param {Element} element
 * @param {() => unknown} work
 */
async function oneAtATime(element, work) {
  if (element.hasAttribute(BUSY)) return;
  element.setAttribute(BUSY, "true");
  try {
    await work();
  } finally {
    element.removeAttribute(BUSY);
  }
}

/** @param {string} label @param {HTMLElement} control @param {string} hint */
export function field(label, control, hint = "") {
  return h(
    "label",
    { class: "field" },
    h("span", {}, label),
    control,
    hint && h("small", {}, hint),
  );
}

/**
 * @param {[value: string, label: string][]} options
 * @param {string} chosen
 * @param {Props} props
 */
export function select(options, chosen, props) {
  const items = options.map(([value, label]) =>
    h("option", { value, selected: value === chosen }, label),
  );
  return h("select", props, items);
}

/**
 * Like an `action`, it is not sent again while `submit`'s promise is pending.
 * @param {(read: (name: string) => string) => unknown} submit
 * @param {Props} props
 * @param {Child[]} children
 */
export function form(submit, props, ...children) {
  /** @param {SubmitEvent & {currentTarget: HTMLFormElement}} event */
  const onsubmit = (event) => {
    event.preventDefault();
    const read = readerOf(event.currentTarget);
    oneAtATime(event.currentTarget, () => submit(read));
  };
  return h("form", { ...props, onsubmit }, ...children);
}

/**
 * Gives each field's text as it is now, trimmed.
 * @param {HTMLFormElement} element
 */
export function readerOf(element) {
  const data = new FormData(element);
  return (/** @type {string} */ name) => `${data.get(name) ?? ""}`.trim();
}

/** @param {string} caption @param {string[]} headings @param {Child[][]} rows */
export function dataTable(caption, headings, rows) {
  const head = h(
    "tr",
    {},
    headings.map((heading) => h("th", { scope: "col" }, heading)),
  );
  const body = rows.map((cells) =>
    h(
      "tr",
      {},
      cells.map((cell) => h("td", {}, cell)),
    ),
  );
  return h(
    "table",
    { class: "data", "aria-label": caption },
    h("thead", {}, head),
    h("tbody", {}, body),
  );
}

/** @param {(string | false | undefined)[]} names */
export const classes = (...names) => names.filter(Boolean).join(" ");

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/**
 * Makes `parent` hold these children. Elements that are already there are kept and brought up to
 * date, so a new view never takes away the focus, a half-made click or a slider being dragged.
 * @param {Element} parent
 * @param {Child[]} children
 */
export function redraw(parent, ...children) {
  mergeChildren(parent, nodes(children));
}

/** @param {Child[]} children @returns {Node[]} */
function nodes(children) {
  return children
    .flat(2)
    .filter((child) => child || child === 0)
    .map((child) => (child instanceof Node ? child : document.createTextNode(`${child}`)));
}

/** @param {Node} node */
function identity(node) {
  if (!(node instanceof Element)) return node.nodeName;
  return `${node.nodeName} ${node.getAttribute("data-key") ?? node.classList[0]}`;
}

/** @param {Element} parent @param {Node[]} wanted */
function mergeChildren(parent, wanted) {
  const spare = [...parent.childNodes];
  const merged = wanted.map((fresh) => {
    const index = spare.findIndex((node) => identity(node) === identity(fresh));
    return index < 0 ? fresh : merge(spare.splice(index, 1)[0], fresh);
  });
  for (const node of [...parent.childNodes]) if (!merged.includes(node)) node.remove();
  merged.forEach((node, index) => {
    const there = parent.childNodes[index] ?? null;
    if (there !== node) parent.insertBefore(node, there);
  });
}

/** @param {Node} live @param {Node} fresh */
function merge(live, fresh) {
  if (!(live instanceof HTMLElement && fresh instanceof HTMLElement)) {
    return live.isEqualNode(fresh) ? live : fresh;
  }
  for (const name of new Set([...live.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (value === live.getAttribute(name) || name === BUSY) continue;
    // The Content-Security-Policy refuses a style attribute, and allows the CSSOM.
    if (name === "style") live.style.cssText = fresh.style.cssText;
    else if (value === null) live.removeAttribute(name);
    else live.setAttribute(name, value);
    const isTyping = live === document.activeElement;
    if (name === "value" && live instanceof HTMLInputElement && !isTyping) live.value = value ?? "";
  }
  for (const name of HANDLERS) Object.assign(live, { [name]: fresh[name] });
  mergeChildren(live, [...fresh.childNodes]);
  return live;
}

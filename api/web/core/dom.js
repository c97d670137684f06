// Builds elements and updates them in place. A string always becomes text, never markup.

/** @typedef {Node | string | false | null | undefined} Piece */
/** @typedef {Piece | Piece[]} Child */
/** @typedef {Record<string, string | number | boolean | undefined | (() => unknown)>} Attributes */

/** @type {(children: Child[]) => Node[]} */
const toNodes = (children) =>
    children.flat().flatMap((child) => {
        if (!child) return [];
        return typeof child === "string" ? document.createTextNode(child) : child;
    });

/**
 * @type {(element: HTMLElement | SVGElement, attributes: Attributes, children: Child[]) => void}
 */
function fill(element, attributes, children) {
    for (const [name, value] of Object.entries(attributes)) {
        if (typeof value === "function") Object.assign(element, { [name]: value });
        else if (value !== false && value !== undefined)
            element.setAttribute(name, value === true ? "" : String(value));
    }
    element.append(...toNodes(children));
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
export function h(tag, attributes = {}, ...children) {
    const element = document.createElement(tag);
    fill(element, attributes, children);
    return element;
}

/**
 * @type {(tag: keyof SVGElementTagNameMap, attributes: Attributes, ...children: Child[]) =>
 *     SVGElement}
 */
export function svg(tag, attributes, ...children) {
    const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
    fill(element, attributes, children);
    return element;
}

/**
 * One of the elements in index.html.
 * @param {string} id
 */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @type {(node: Node) => string | null} */
const keyOf = (node) => (node instanceof Element ? node.getAttribute("data-key") : null);

/** @type {(shown: Node, fresh: Node) => Node} */
function update(shown, fresh) {
    if (shown instanceof Element && fresh instanceof Element) {
        for (const name of shown.getAttributeNames())
            if (!fresh.hasAttribute(name)) shown.removeAttribute(name);
        for (const { name, value } of fresh.attributes)
            if (shown.getAttribute(name) !== value) shown.setAttribute(name, value);
        if (shown instanceof HTMLElement && fresh instanceof HTMLElement)
            shown.onclick = fresh.onclick;
        merge(shown, [...fresh.childNodes]);
    } else if (shown.nodeValue !== fresh.nodeValue) {
        shown.nodeValue = fresh.nodeValue;
    }
    return shown;
}

/** @type {(parent: Element, nodes: Node[]) => void} */
function merge(parent, nodes) {
    const spare = [...parent.childNodes];
    const wanted = nodes.map((node) => {
        const at = spare.findIndex(
            (old) => old.nodeName === node.nodeName && keyOf(old) === keyOf(node),
        );
        return at < 0 ? node : update(spare.splice(at, 1)[0], node);
    });
    for (const old of spare) old.remove();
    wanted.forEach((node, at) => {
        if (parent.childNodes[at] !== node) parent.insertBefore(node, parent.childNodes[at]);
    });
}

/**
 * Makes `parent` show `children`, but keeps the elements that it has, so that a refresh loses no
 * focus, selection or half-made click. One with a `data-key` is only ever reused for that key.
 * It carries over attributes and `onclick`, so it is not for form fields.
 * @type {(parent: Element, ...children: Child[]) => void}
 */
export function render(parent, ...children) {
    const focused = document.activeElement;
    merge(parent, toNodes(children));
    if (!(focused instanceof HTMLElement) || focused === document.activeElement) return;
    // The focus would otherwise fall to the top of the page when its row or banner goes.
    const nearest = parent.closest("dialog")?.querySelector("button.primary") ?? byId("view");
    /** @type {HTMLElement} */ (focused.isConnected ? focused : nearest).focus({
        preventScroll: true,
    });
}

// Pages describe themselves with `h`, and `render` changes only what differs, so a live page keeps its focus,
// its scroll position and whatever is being typed. A string only ever becomes a text node or an attribute's value.

const SVG = "http://www.w3.org/2000/svg";
const described = new WeakMap();

class Description {
  constructor(tag, attributes, children) {
    Object.assign(this, { tag, attributes, children });
  }
}

/** h("a.button.primary", {href}, "Text", [more]). The attributes may be left out; null and false are skipped. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const attributes = children[0]?.constructor === Object ? { ...children.shift() } : {};
  attributes.class = [...classes, attributes.class].filter(Boolean).join(" ") || null;
  return new Description(tag || "div", attributes, children);
}

/** A child is known by its `key`, or else by its place among the nested arrays. */
function* identified(children, place) {
  for (const [index, child] of children.entries()) {
    if (Array.isArray(child)) yield* identified(child, `${place}.${index}`);
    else if (child instanceof Description) {
      const key = child.attributes.key;
      yield [`${place} ${child.tag} ${key === undefined ? index : `=${key}`}`, child];
    } else if (child != null && child !== false) yield [`${place} text ${index}`, String(child)];
  }
}

export function render(parent, ...children) {
  const wanted = new Map(identified(children, ""));
  const kept = new Map();
  for (const node of [...parent.childNodes]) {
    const identity = described.get(node)?.identity;
    if (wanted.has(identity)) kept.set(identity, node);
    else node.remove();
  }
  let next = parent.firstChild;
  for (const [identity, child] of wanted) {
    const node = kept.get(identity) ?? create(parent, child);
    if (typeof child !== "string") {
      setAttributes(node, described.get(node)?.attributes ?? {}, child.attributes);
      render(node, ...child.children);
    } else if (node.data !== child) node.data = child;
    described.set(node, { identity, attributes: child.attributes });
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
  }
}

function create(parent, child) {
  if (typeof child === "string") return document.createTextNode(child);
  const drawn = child.tag === "svg" || parent.namespaceURI === SVG;
  return drawn ? document.createElementNS(SVG, child.tag) : document.createElement(child.tag);
}

function setAttributes(element, before, after) {
  for (const name of Object.keys({ ...before, ...after })) {
    const value = after[name];
    if (name === "key" || value === before[name]) continue;
    if (name.startsWith("on")) element[name] = value ?? null;
    else if (name === "style") {
      // The content security policy forbids the attribute, but allows the properties.
      for (const each of Object.keys({ ...before.style, ...value }))
        element.style.setProperty(each, value?.[each] ?? "");
    } else if (name.startsWith("aria-") && typeof value === "boolean") element.setAttribute(name, value);
    else if (value == null || value === false) element.removeAttribute(name);
    else element.setAttribute(name, value === true ? "" : value);
  }
}

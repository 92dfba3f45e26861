// Builds DOM elements. Any child that is not a node becomes text, and is never parsed as HTML.

const SVG = "http://www.w3.org/2000/svg";

// Control characters, and the marks that reorder a line or hide a part of it.
const UNSAFE = /[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g;

/** Create an element: `h("a.chip.red", {href}, "words")`. The attributes are optional. */
export const h = (name, ...parts) => build((tag) => document.createElement(tag), name, parts);

export const svg = (name, ...parts) =>
  build((tag) => document.createElementNS(SVG, tag), name, parts);

export function fill(element, ...children) {
  element.replaceChildren();
  for (const child of children.flat(Infinity)) {
    if (child instanceof Node) element.append(child);
    else if (child || child === 0) element.append(visible(String(child)));
  }
  return element;
}

function build(create, name, parts) {
  const [tag, ...classes] = name.split(".");
  const element = create(tag || "div");
  const attributes = parts[0]?.constructor === Object ? parts.shift() : {};
  for (const [key, value] of Object.entries(attributes)) {
    if (value === false || value == null) continue;
    if (key.startsWith("on")) element.addEventListener(key.slice(2), value);
    else if (key === "style")
      Object.entries(value).forEach((each) => element.style.setProperty(...each));
    else element.setAttribute(key, value === true ? "" : value);
  }
  element.classList.add(...classes.filter(Boolean));
  return fill(element, parts);
}

const visible = (text) =>
  text.replace(UNSAFE, (mark) => `\\u${mark.charCodeAt(0).toString(16).padStart(4, "0")}`);

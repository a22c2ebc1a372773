// Builds the page's elements. Strings only ever become text nodes, so a post cannot become markup.

export const byId = (id) => document.getElementById(id);

export const html = (tag, attributes, ...children) =>
  fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const empty = (message) => html("p", { class: "empty" }, message);

function fill(element, { style = {}, onclick, ...attributes }, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  for (const [name, value] of Object.entries(style)) element.style.setProperty(name, value);
  if (onclick) element.addEventListener("click", onclick);
  element.append(...children.flat());
  return element;
}

const NAMED_TONES = ["positive", "negative", "neutral"];
const otherClasses = [];

/** The style that gives an element the colour of a class. */
export function tone(label) {
  if (NAMED_TONES.includes(label)) return { "--tone": `var(--${label})` };
  if (!otherClasses.includes(label)) otherClasses.push(label);
  return { "--tone": `oklch(0.62 0.16 ${260 + 137 * otherClasses.indexOf(label)})` };
}

export const named = (label, text = label) =>
  html("small", { class: "named", style: tone(label) }, text);

export const bar = (shares) =>
  html(
    "span",
    { class: "bar" },
    Object.entries(shares ?? {}).map(([label, share]) =>
      html("i", { title: `${label} ${percent(share)}`, style: { ...tone(label), flex: share * 100 } }),
    ),
  );

export const percent = (share) => `${Math.round(share * 100)}%`;
export const whole = (number) => Math.round(number).toLocaleString("en");
export const compact = new Intl.NumberFormat("en", { notation: "compact" }).format;

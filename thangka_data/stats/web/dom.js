// Making elements. Children that are not nodes become text, so no name or label is ever read as markup.

const $ = id => document.getElementById(id);
const formatted = value => typeof value === "number" ? value.toLocaleString("en") : value;
const counted = (number, noun, plural = noun + "s") => `${formatted(number)} ${number === 1 ? noun : plural}`;
const jpeg = base64 => "data:image/jpeg;base64," + base64;

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  for (const child of children) if (child || child === 0) node.append(formatted(child));
  return node;
}

function html(tag, attributes = {}, children = []) {
  return filled(document.createElement(tag), attributes, children);
}

function svg(tag, attributes = {}, children = []) {
  return filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

function button(text, onclick, attributes = {}) {
  return Object.assign(html("button", {type: "button", ...attributes}, [text]), {onclick});
}

const badge = (text, kind = "") => html("span", {class: `badge ${kind}`}, [text]);
const severityBadge = note => badge(note.severity === "error" ? "✕ Refused" : "▲ Warning", note.severity);

// The report's data, and what is derived from it once.
"use strict";

const data = JSON.parse(document.getElementById("data").textContent);
document.getElementById("data").remove();
const {parts, entries} = data;
const HIDDEN = 1, NORMAL = "normal";
const isEvaluation = entries.some(entry => entry.prediction);

function grouped(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(item);
  }
  return groups;
}

/** Each figure's number, and how many it has of each part. */
function figuresOf(drawing) {
  const figures = [...grouped(drawing?.limbs ?? [], row => row[1])].map(([number, rows]) => {
    return {number, counts: parts.map((_, part) => rows.filter(row => row[0] === part).length)};
  });
  return figures.sort((a, b) => a.number - b.number);
}

/** Of every figure, not only the central one; a figure may be of several kinds. */
function kindsOf(figures) {
  const unusual = parts.filter((part, index) => part.kind && figures.some(figure => figure.counts[index] > part.usual));
  return unusual.length ? unusual.map(part => part.kind) : [NORMAL];
}

/** The limbs of a drawing by figure and part. Those of one part are numbered clockwise, from below. */
function limbsOf(drawing) {
  const limbs = drawing.limbs.map(([part, figure, x1, y1, x2, y2, ...values], index) => {
    const joints = parts[part].joints.map((name, slot) => {
      const [x, y, visibility] = values.slice(3 * slot, 3 * slot + 3);
      return visibility ? {name, x, y, hidden: visibility === HIDDEN} : null;
    });
    const middle = {x: (x1 + x2) / 2, y: (y1 + y2) / 2};
    const tip = parts[part].role === "limb" && joints.findLast(Boolean) || {x: middle.x, y: y1};  // for its number
    const score = drawing.scores?.[index], unmatched = drawing.unmatched.includes(index);
    return {part, figure, box: [x1, y1, x2, y2], joints, middle, tip, score, unmatched};
  });
  for (const own of grouped(limbs, limb => limb.figure).values()) {
    const centre = (own.find(limb => parts[limb.part].role === "body") ?? own[0]).middle;
    const angle = limb => Math.atan2(limb.tip.x - centre.x, centre.y - limb.tip.y);
    for (const alike of grouped(own, limb => limb.part).values()) {
      alike.sort((a, b) => angle(a) - angle(b)).forEach((limb, index) => limb.number = index + 1);
    }
  }
  return limbs.sort((a, b) => a.figure - b.figure || a.part - b.part || a.number - b.number);
}

const searchable = text => text.normalize("NFC").toLowerCase().replaceAll("\\", "/");
const byId = new Map();
for (const [index, entry] of entries.entries()) {
  entry.index = index;
  entry.name ??= "";
  entry.id = entry.name && !byId.has(entry.name) ? entry.name : `${entry.name}/${index}`;  // no name holds a slash
  byId.set(entry.id, entry);
  entry.notes ??= [];
  entry.tags ??= [];
  entry.copies = [];
  entry.figures = figuresOf(entry.labels);
  entry.kinds = entry.labels ? kindsOf(entry.figures) : [];
  entry.refused = entry.notes.some(note => note.severity === "error");
}
for (const entry of entries) {
  entry.original = entry.copy && byId.get(entry.copy.of);
  entry.original?.copies.push(entry);
}
const paintings = entries.filter(entry => !entry.leftOut && !entry.copy);

// Refusals first, and then by kind. A note's number is its place in this list.
const notes = entries.flatMap(entry => entry.notes.map(note => Object.assign(note, {entry})));
notes.sort((a, b) => a.severity.localeCompare(b.severity) || a.kind.localeCompare(b.kind));
notes.forEach((note, index) => note.number = index + 1);

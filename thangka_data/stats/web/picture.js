// A painting with its labels drawn over it, and the legend that explains and switches them.

const previews = [], awaitingPreview = new Map();

/** The scripts at the end of the page call this, as the browser reaches them. */
function addPreviews(start, some) {
  some.forEach((base64, offset) => {
    previews[start + offset] = base64;
    for (const image of awaitingPreview.get(start + offset) ?? []) image.src = jpeg(base64);
    awaitingPreview.delete(start + offset);
  });
  document.currentScript.remove();
}

function previewOf(entry) {
  const image = html("img", {alt: "", draggable: false});
  if (entry.index < previews.length) image.src = jpeg(previews[entry.index]);
  else awaitingPreview.set(entry.index, [...awaitingPreview.get(entry.index) ?? [], image]);
  return image;
}

/** It covers the preview once it has loaded. `onMissing` is called if the file has gone, or is another picture. */
function largeOf(entry, onMissing) {
  const image = html("img", {alt: "", draggable: false, decoding: "async", loading: "lazy", class: "large"});
  image.onerror = () => {
    image.remove();
    onMissing?.();
  };
  image.onload = () => {
    if (image.naturalWidth !== entry.largeSize[0] || image.naturalHeight !== entry.largeSize[1]) image.onerror();
    else image.classList.add("loaded");
  };
  image.src = entry.large;
  return image;
}

/** Width and height, in the units of the limbs' coordinates. */
const extentOf = entry => (entry.size ?? [3, 4]).map((side, _, sides) => data.grid * side / Math.max(...sides));
const outline = ([x1, y1, x2, y2]) => `M${x1},${y1}H${x2}V${y2}H${x1}Z`;
const dots = points => points.map(({x, y}) => `M${x},${y}h0`).join("");
const path = (kind, d) => d && svg("path", {class: kind, d});

/** Limbs of one part, all matched or all unmatched. Joints are dots of a stroke, whose size no zoom changes. */
function skeleton(limbs) {
  const part = parts[limbs[0].part];
  const bone = ([start, end]) => start && end ? `M${start.x},${start.y}L${end.x},${end.y}` : "";
  const bones = limbs.flatMap(limb => part.bones.map(slots => bone(slots.map(slot => limb.joints[slot]))));
  const joints = limbs.flatMap(limb => limb.joints).filter(Boolean);
  const boxes = some => some.map(limb => outline(limb.box)).join("");
  return svg("g", {class: limbs[0].unmatched ? "limb unmatched" : "limb", color: part.colour}, [
    path("box", boxes(limbs)),
    path("box always", boxes(limbs.filter(limb => !limb.joints.some(Boolean)))),
    path("bone ink", bones.join("")),
    path("bone", bones.join("")),
    path("joint ink", dots(joints)),
    path("joint", dots(joints)),
    path("hollow", dots(joints.filter(joint => joint.hidden))),
  ]);
}

function boxesOf(note) {
  const [width, height] = extentOf(note.entry);
  return note.boxes.map(([x1, y1, x2, y2]) => [x1 * width, y1 * height, x2 * width, y2 * height]);
}

const isPoint = ([x1, y1, x2, y2]) => x1 === x2 && y1 === y2;

function marks(note) {
  const shapes = boxesOf(note).map(box => {
    return isPoint(box) ? ["circle", {cx: box[0], cy: box[1], r: data.grid / 80}] : ["path", {d: outline(box)}];
  });
  const drawn = ["ink", ""].flatMap(kind => shapes.map(([tag, attributes]) => svg(tag, {class: kind, ...attributes})));
  return svg("g", {class: "mark"}, drawn);
}

/** `layers` are SVG elements. `large` is from `largeOf`, or nothing. */
function picture(entry, layers, large) {
  const [width, height] = extentOf(entry);
  const ignored = path("ignored", (entry.labels?.ignored ?? []).map(outline).join(""));
  const overlay = svg("svg", {viewBox: `0 0 ${width} ${height}`, preserveAspectRatio: "none"}, [ignored, ...layers]);
  const base = entry.previewSide ? previewOf(entry) : html("span", {class: "no-picture"}, ["No picture"]);
  return html("div", {class: "picture", style: `--aspect: ${width / height}`}, [base, large, overlay]);
}

/** What is drawn, on every picture at once: each is a class of the page's root while it is switched off. */
function toggleLayer(name) {
  const off = document.documentElement.classList.toggle(`no-${name}`);
  for (const box of document.querySelectorAll(`[data-layer=${name}]`)) box.checked = !off;
}

function fillLegend(legend, ...more) {
  const key = (kind, text, style = "") => html("span", {class: "key"}, [html("i", {class: kind, style}), text]);
  const toggle = (name, children) => {
    const box = html("input", {type: "checkbox", "data-layer": name, autocomplete: "off"});
    box.checked = !document.documentElement.classList.contains(`no-${name}`);
    box.onchange = () => toggleLayer(name);
    return html("label", {}, [box, children]);
  };
  const keys = [
    ...parts.map(part => key("dot", part.name, `color: ${part.colour}`)),
    key("dot hollow", "hidden joint"),
    key("ignored", "ignore region"),
    notes.some(note => note.boxes.length) && key("mark", "finding"),
    isEvaluation && key("dot unmatched", "missed or spurious"),
  ];
  const toggles = [toggle("skeletons", "Skeletons"), toggle("boxes", "Boxes"), ...more];
  legend.append(html("div", {}, keys), html("div", {}, toggles));
}

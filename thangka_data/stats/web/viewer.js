// One painting, as large as the window: its file, its findings, and its limbs one by one.

const zoom = new Zoom($("panes"));
const viewing = {limbs: [], chosen: []};
const SAME_PLACE = data.grid / 1000;

/** `sequence` holds the entries, or the notes, that Previous and Next go through. */
function showViewer(choices, entry, note, sequence) {
  const sides = [{drawing: entry.labels, title: entry.prediction && "Labels", unmatched: "missed"}];
  if (entry.prediction) sides.push({drawing: entry.prediction, title: "Prediction", unmatched: "spurious"});
  for (const side of sides) side.limbs = side.drawing ? limbsOf(side.drawing) : [];
  const remark = html("p", {class: "muted", id: "remark"}, [entry.unreadable && `No picture: ${entry.unreadable}.`]);
  const onMissing = () => remark.textContent = "This is a preview: the full image has been moved or replaced.";
  $("viewer-name").textContent = entry.name;
  $("panes").replaceChildren(...sides.map(side => pane(entry, side, note ? [note] : entry.notes, onMissing)));
  $("details").replaceChildren();
  filled($("details"), {}, [
    ...entry.notes.map(one => noteDetails(choices, one, one === note)),
    fileDetails(entry.original ?? entry),
    facts(choices, entry),
    remark,
    ...sides.flatMap(figureDetails),
  ]);
  showPosition(choices, sequence, sequence.includes(note) ? note : entry);
  if (!$("viewer").open) $("viewer").showModal();
  if (!$("viewer").contains(document.activeElement)) $("panes").focus();
  $("details").scrollTop = $("details").parentNode.scrollTop = 0;

  viewing.limbs = sides.flatMap(side => side.limbs);
  const boxes = note && entry.previewSide ? boxesOf(note) : [];
  zoom.start(extentOf(entry));
  choose(viewing.limbs.filter(limb => boxes.some(box => isOfLimb(box, limb, entry))), boxes);
}

/** A limb's box is cut to the painting, and a finding's is not. */
function isOfLimb(box, limb, entry) {
  const extent = extentOf(entry), near = (a, b) => Math.abs(a - b) <= SAME_PLACE;
  if (isPoint(box)) return limb.joints.some(joint => joint && near(joint.x, box[0]) && near(joint.y, box[1]));
  return box.every((value, index) => near(clamp(value, 0, extent[index % 2]), limb.box[index]));
}

function pane(entry, side, marked, onMissing) {
  for (const limb of side.limbs) {
    limb.drawn = skeleton([limb]);
    limb.drawn.onpointerenter = () => highlight([limb]);
    limb.drawn.onpointerleave = () => highlight(viewing.chosen);
  }
  const layers = [...side.limbs.map(limb => limb.drawn), ...marked.map(marks)];
  const drawn = picture(entry, layers, entry.large && largeOf(entry, onMissing));
  const [width, height] = extentOf(entry), figures = figuresOf(side.drawing);
  const caption = ({x, y}, kind, text) => {
    const style = `left: ${100 * x / width}%; top: ${100 * y / height}%`;
    return drawn.appendChild(html("span", {class: `caption ${kind}`, style}, [text]));
  };
  for (const limb of side.limbs) {
    const part = parts[limb.part], {counts} = figures.find(figure => figure.number === limb.figure);
    const joints = limb.joints.filter(Boolean).sort((a, b) => a.x - b.x);  // the leftmost is named on its left
    limb.captions = joints.map((joint, index) => caption(joint, index ? "joint-name" : "joint-name left", joint.name));
    if (part.role === "body" && figures.length > 1) limb.captions.push(caption(limb.middle, "figure", limb.figure));
    else if (counts[limb.part] > Math.max(part.usual, 1)) limb.captions.push(caption(limb.tip, "number", limb.number));
  }
  return html("div", {class: "pane"}, [drawn, side.title && html("span", {class: "pane-title"}, [side.title])]);
}

/** The other limbs fade. */
function highlight(limbs) {
  $("panes").classList.toggle("focused", limbs.length > 0);
  $("panes").classList.toggle("single", limbs.length === 1);
  for (const limb of viewing.limbs) {
    for (const element of [limb.drawn, ...limb.captions]) element.classList.toggle("on", limbs.includes(limb));
  }
}

/** Highlights the limbs until others are chosen, and zooms to them and to any further `boxes`. */
function choose(limbs, boxes = []) {
  viewing.chosen = limbs;
  highlight(limbs);
  for (const limb of viewing.limbs) limb.chip.setAttribute("aria-pressed", limbs.includes(limb));
  const all = [...boxes, ...limbs.map(limb => limb.box)];
  if (!all.length) return zoom.fit();
  zoom.toBox([Math.min, Math.min, Math.max, Math.max].map((pick, index) => pick(...all.map(box => box[index]))));
}

/** Beyond the last limb, and before the first, is the whole painting. */
function chooseNextLimb(step) {
  const stops = [...viewing.limbs, undefined];
  const next = stops.at((stops.indexOf(viewing.chosen[0]) + step) % stops.length);
  choose(next ? [next] : []);
  next?.chip.scrollIntoView({block: "nearest"});
}

function chooser(text, limbs, attributes) {
  const isChosen = () => limbs.length === viewing.chosen.length && limbs.every(limb => viewing.chosen.includes(limb));
  const control = button(text, () => choose(isChosen() ? [] : limbs), attributes);
  control.onpointerenter = () => highlight(limbs);
  control.onpointerleave = () => highlight(viewing.chosen);
  return control;
}

function figureDetails(side) {
  const figures = [...grouped(side.limbs, limb => limb.figure)].map(([number, own]) => {
    const rows = [...grouped(own, limb => limb.part)].map(([part, alike]) => {
      for (const limb of alike) {
        const remarks = [limb.score !== undefined && `score ${limb.score}`, limb.unmatched && side.unmatched];
        const title = [`${parts[part].name} ${limb.number}`, ...remarks.filter(Boolean)].join(", ");
        const attributes = {class: limb.unmatched ? "chip unmatched" : "chip", title, "aria-label": title};
        limb.chip = chooser(limb.number, [limb], attributes);
      }
      const name = chooser(counted(alike.length, parts[part].name), alike, {class: "plain"});
      name.prepend(html("i", {class: "dot", style: `color: ${parts[part].colour}`}));
      return html("div", {class: "part"}, [name, html("div", {}, alike.map(limb => limb.chip))]);
    });
    const score = own.reduce((sum, limb) => sum + limb.score, 0) / own.length;  // NaN for labels
    let title = side.title ? `${side.title}: figure ${number}` : `Figure ${number}`;
    if (score) title += `, score ${score.toFixed(2)}`;
    return html("section", {}, [html("h3", {}, [chooser(title, own, {class: "plain"})]), ...rows]);
  });
  return figures.length || !side.drawing ? figures : [html("h3", {}, [side.title && `${side.title}: `, "no figure"])];
}

function noteDetails(choices, note, isCurrent) {
  const attributes = {class: `note ${note.severity}`, "aria-current": isCurrent};
  const named = note.kind === "duplicate" && paintings.find(({file}) => note.message.includes(` ${file};`));
  return html("div", attributes, [
    viewerLink(choices, note.entry, note, {}, [severityBadge(note), " ", note.message]),
    named && viewerLink(choices, named, null, {class: "other"}, [`Show ${named.name}`]),
  ]);
}

function fileDetails(entry) {
  if (!entry.file) return null;
  const name = html(entry.fileUrl ? "a" : "span", {id: "source-file"}, [entry.file]);
  if (entry.fileUrl) filled(name, {href: entry.fileUrl, target: "_blank", rel: "noopener"}, []);
  const copy = button("Copy path", async () => {
    try {
      await navigator.clipboard.writeText(pathOf(entry));
      copy.textContent = "Copied";
    } catch {
      prompt("Copy this path:", pathOf(entry));
    }
  }, {id: "copy-path"});
  return html("section", {}, [html("h3", {}, ["Source file"]), html("p", {class: "file"}, [name, copy])]);
}

/** In full where the page's own address tells it, as Labelme's Open dialog takes it. */
function pathOf(entry) {
  if (!entry.fileUrl || location.protocol !== "file:") return entry.file;
  const {host, pathname} = new URL(entry.fileUrl, location), full = decodeURIComponent(pathname);
  const onWindows = host ? `//${host}${full}` : full.match(/^\/([a-z]:.*)/i)?.[1];
  return onWindows?.replaceAll("/", "\\") ?? full;
}

function facts(choices, entry) {
  const {copy, labels, prediction} = entry;
  const links = some => some.map(other => viewerLink(choices, other, null, {}, [other.name]));
  const rows = [
    ["Status", entry.leftOut && ["left out"]],
    ["Status", entry.unreviewed && ["an unreviewed prediction"]],
    ["Agreement", prediction && [`${prediction.agreement} of 100`]],
    ["Limbs", prediction && [mistakesOf(entry)]],
    ["Copy of", copy && (entry.original ? links([entry.original]) : [copy.of])],
    ["Effects", copy && [effectsOf(entry)]],
    ["Mixed with", copy && links(copy.mixedWith.map(name => byId.get(name)).filter(Boolean))],
    ["Split", entry.split && [entry.split]],
    ["Tags", entry.tags.map(tag => link({tag}, {class: "badge"}, [tag]))],
    ["Size", entry.size && [`${entry.size.join(" × ")} px`]],
    ["Ignored", labels?.ignored.length && [counted(labels.ignored.length, "region")]],
    ["Copies", links(entry.copies)],
  ];
  const given = rows.filter(([, values]) => values?.length);
  return html("dl", {}, given.flatMap(([name, values]) => [html("dt", {}, [name]), html("dd", {}, values)]));
}

function showPosition(choices, sequence, current) {
  const index = sequence.indexOf(current);
  $("position").value = index < 0 ? "" : `${formatted(index + 1)} of ${formatted(sequence.length)}`;
  for (const [id, step] of [["previous", -1], ["next", 1]]) {
    const other = index < 0 ? undefined : sequence[index + step];
    $(id).setAttribute("aria-disabled", !other);  // a disabled button would drop the keyboard's focus
    $(id).onclick = () => other && go({...choices, open: (other.entry ?? other).id, note: other.number}, VIEWING);
  }
}

/** Closing is Back, unless the viewer was reached from outside the page. */
function closeViewer() {
  if (history.state?.step === VIEWING && history.state.fromPage) history.back();
  else go({...readAddress(), open: "", note: ""});
}

const PAN = 120;
const KEYS = {
  "ArrowLeft": () => $("previous").click(),
  "ArrowRight": () => $("next").click(),
  "ArrowUp": () => chooseNextLimb(-1),
  "ArrowDown": () => chooseNextLimb(1),
  "Escape": closeViewer,
  "+": () => zoom.by(1.5),
  "=": () => zoom.by(1.5),
  "-": () => zoom.by(1 / 1.5),
  "0": () => choose([]),
  "s": () => toggleLayer("skeletons"),
  "b": () => toggleLayer("boxes"),
};
const PANS = {ArrowLeft: [PAN, 0], ArrowRight: [-PAN, 0], ArrowUp: [0, PAN], ArrowDown: [0, -PAN]};

addEventListener("keydown", event => {
  const action = KEYS[event.key] ?? KEYS[event.key?.toLowerCase()];
  if (!$("viewer").open || !action || event.altKey || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  if (event.shiftKey && event.key in PANS) zoom.move(PANS[event.key]);
  else action();
});
$("viewer").onclose = () => !$("viewer").open && byId.has(readAddress().open) && closeViewer();  // a phone's Back
$("close").onclick = closeViewer;
$("zoom-in").onclick = KEYS["+"];
$("zoom-out").onclick = KEYS["-"];
$("zoom-fit").onclick = KEYS["0"];

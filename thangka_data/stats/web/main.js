// The heading and the tabs, and drawing the page from its address.

const VIEWS = new Map([
  ["paintings", {title: "Paintings"}],
  ...isEvaluation ? [] : [["findings", {title: "Findings", fill: fillFindings}]],
  ["counts", {title: isEvaluation ? "Scores" : "Counts", fill: fillCounts}],
]);

function fillHeader() {
  const sum = numberOf => paintings.reduce((total, entry) => total + numberOf(entry), 0);
  const copies = entries.filter(entry => entry.copy).length, refused = entries.filter(entry => entry.refused).length;
  const warnings = notes.filter(note => note.severity === "warning").length;
  const totals = [
    counted(paintings.length, "painting"),
    counted(sum(entry => entry.figures.length), "figure"),
    counted(sum(entry => entry.labels.limbs.length), "limb"),
    copies && counted(copies, "augmented copy", "augmented copies"),
  ];
  const sides = isEvaluation && ". Labels are on the left, predictions on the right.";
  const toFindings = (severity, text) => link({view: "findings"}, {class: `badge ${severity}`}, [text]);
  document.title = $("title").textContent = data.title;
  filled($("summary"), {}, [
    html("span", {}, [totals.filter(Boolean).join(", "), sides]),
    refused > 0 && toFindings("error", `✕ ${counted(refused, "refused file")}`),
    warnings > 0 && toFindings("warning", `▲ ${counted(warnings, "warning")}`),
  ]);
}

function showView(name) {
  for (const [other, view] of VIEWS) {
    const section = $(`${other}-view`), choices = other === "paintings" ? gallery.choices : {view: other};
    section.hidden = other !== name;
    if (other === name && !section.children.length) view.fill(section);
    view.tab ??= $("tabs").appendChild(html("a", {}, [view.title]));
    filled(view.tab, {href: addressOf(choices), "aria-current": other === name ? "page" : "false"}, []);
  }
}

let lastViewed = {};

function render() {
  const {open, note: noteNumber, ...choices} = readAddress();
  const name = VIEWS.has(choices.view) ? choices.view : "paintings";
  if (name === "paintings") showGallery(choices);
  showView(name);
  const entry = byId.get(open), note = entry?.notes.find(one => one.number === Number(noteNumber));
  if (entry) {
    showViewer(choices, entry, note, name === "findings" ? notes : gallery.chosen);
    lastViewed = {entry, note};
  } else {
    $("viewer").close();
    $("panes").querySelectorAll(".large").forEach(image => image.remove());  // a scan takes much memory
    const origin = name === "paintings" ? cardOf(lastViewed.entry) : lastViewed.note?.line;
    if (origin) requestAnimationFrame(() => origin.focus());  // after the browser has restored its scrolling
    lastViewed = {};
  }
}

document.documentElement.classList.add("no-boxes");
document.documentElement.classList.toggle("evaluation", isEvaluation);
fillHeader();
setUpGallery();
fillLegend($("viewer-legend"));
addEventListener("popstate", render);
render();

// The paintings that the filters choose. Cards are made as they come into view, so any number is quick.

const CARDS_AT_ONCE = 36, SHARP_SIDE = 320, MOST_CARD_PIXELS = 6e6;
const gallery = {address: null, choices: {}, chosen: [], cards: new Map()};
const countedParts = [...parts.keys()].filter(index => parts[index].role !== "body");
const naturalOrder = new Intl.Collator("en", {numeric: true}).compare;

const mostOf = (entry, part) => Math.max(0, ...entry.figures.map(figure => figure.counts[part]));
const exactly = (part, number) => `${number} ${parts[part].name}${number === 1 ? "" : "s"}`;
const effectsOf = entry => entry.copy.effects.join(", ") || "no effect";
const mistakesOf = entry => `${entry.labels.unmatched.length} missed, ${entry.prediction.unmatched.length} spurious`;

// For each filter, the values that an entry answers to.
const FILTERS = {
  kind: entry => entry.kinds,
  has: entry => entry.figures.flatMap(({counts}) => countedParts.map(part => exactly(part, counts[part]))),
  tag: entry => entry.tags,
  split: entry => [entry.split],
  status: entry => [
    entry.refused && "refused",
    !entry.refused && entry.notes.length && "with warnings",
    notes.length && !entry.notes.length && "none",
    entry.unreviewed && "unreviewed",
  ],
};

// For each order, the key to sort by. The first is that of `listed`.
const ORDERS = new Map([
  [isEvaluation ? "worst first" : "by name", () => 0],
  ...isEvaluation ? [["best first", entry => -entry.prediction.agreement]] : [],
  ["most figures", entry => -entry.figures.length],
  ...countedParts.map(part => [`most ${parts[part].name}s`, entry => -mostOf(entry, part)]),
]);

const listed = entries.filter(entry => !entry.original);
if (!isEvaluation) listed.sort((a, b) => naturalOrder(a.name, b.name));

function setUpGallery() {
  const controls = $("filters").elements;
  for (const [name, valuesOf] of Object.entries(FILTERS)) {
    const members = grouped(listed.flatMap(entry => [...new Set(valuesOf(entry))].filter(Boolean)), value => value);
    const sortKey = value => name === "has" ? value.replace(/^(\d+) (.*?)s?$/, "$2 $1") : value;  // by part first
    const values = [...members.keys()].sort((a, b) => naturalOrder(sortKey(a), sortKey(b)));
    const options = values.map(value => new Option(`${value} (${formatted(members.get(value).length)})`, value));
    filled(controls[name], {}, [new Option("all", ""), ...options]);
    controls[name].parentNode.hidden = !options.length;
  }
  controls.order.append(...[...ORDERS.keys()].map((name, index) => new Option(name, index ? name : "")));
  $("filters").onsubmit = event => event.preventDefault();
  $("filters").oninput = ({target}) => {
    go({...gallery.choices, [target.name]: target.value}, target.name === "q" ? "typing" : null);
  };
  const copies = html("input", {type: "checkbox", id: "copies", autocomplete: "off"});
  copies.onchange = () => go({...gallery.choices, copies: copies.checked ? "" : "no"});
  const copiesLabel = html("label", {}, [copies, "Augmented copies"]);
  copiesLabel.hidden = listed.length === entries.length;
  fillLegend($("gallery-legend"), copiesLabel);
  $("more").onclick = () => showCards(gallery.cards.size + CARDS_AT_ONCE);
  const showMoreIfSeen = changes => changes.at(-1).isIntersecting && $("more").click();
  gallery.end = new IntersectionObserver(showMoreIfSeen, {rootMargin: "600px"});
}

/** What is typed may be part of a name, or hold a whole one: a pasted path, or a line that a command printed. */
function isFound(entry, query) {
  entry.words ??= [entry.file ?? "", entry.name, ...entry.copies.map(copy => copy.name), ...entry.tags].map(searchable);
  const names = [entry.words[0].split("/").at(-1), entry.words[1]];
  const isPasted = names.some(name => name && (query.includes(`/${name}`) || query.includes(` ${name}`)));
  return isPasted || entry.words.some(word => word.includes(query));
}

function showGallery(choices) {
  const controls = $("filters").elements;
  for (const control of controls) {
    if (control.value !== (choices[control.name] ?? "")) control.value = choices[control.name] ?? "";
    if (control.selectedIndex < 0) control.value = "";  // the address is of another report
  }
  $("copies").checked = !choices.copies;
  if (gallery.address === addressOf(choices)) return;

  const query = searchable(controls.q.value.trim());
  const active = Object.keys(FILTERS).filter(name => controls[name].value);
  const found = listed.filter(entry => {
    if (entry.leftOut && !query && !controls.status.value) return false;
    if (query && !isFound(entry, query)) return false;
    return active.every(name => FILTERS[name](entry).includes(controls[name].value));
  });
  const keyOf = ORDERS.get(controls.order.value);
  if (keyOf) found.sort((a, b) => keyOf(a) - keyOf(b));
  const leftOut = found.filter(entry => entry.leftOut).length, isFiltered = Boolean(query || active.length);
  const total = counted(paintings.length, "painting");
  $("shown").value = isFiltered ? `${formatted(found.length - leftOut)} of ${total}` : total;
  if (leftOut) $("shown").value += `, and ${counted(leftOut, "file")} left out`;
  $("clear").hidden = !isFiltered;

  const chosen = choices.copies ? found : found.flatMap(entry => [entry, ...entry.copies]);
  Object.assign(gallery, {address: addressOf(choices), choices, chosen, cards: new Map()});
  $("gallery").replaceChildren();
  showCards(CARDS_AT_ONCE);
}

function showCards(number) {
  for (const entry of gallery.chosen.slice(gallery.cards.size, number)) {
    gallery.cards.set(entry, $("gallery").appendChild(card(entry)));
  }
  $("more").hidden = gallery.cards.size === gallery.chosen.length;
  gallery.end.disconnect();  // so that it reports again if the end is still in view
  gallery.end.observe($("more"));
}

/** Next may have led a little beyond the cards made so far. */
function cardOf(entry) {
  const needed = gallery.chosen.indexOf(entry) + 1;
  if (needed < gallery.cards.size + 10 * CARDS_AT_ONCE) showCards(needed);
  return gallery.cards.get(entry);
}

function thumbnail(entry, drawing, marked) {
  const alike = grouped(drawing ? limbsOf(drawing) : [], limb => `${limb.part} ${limb.unmatched}`);
  const layers = [...[...alike.values()].map(skeleton), ...marked.map(marks)];
  const isBlurred = entry.large && entry.previewSide < Math.min(SHARP_SIDE, Math.max(...entry.largeSize));
  const large = isBlurred && entry.largeSize[0] * entry.largeSize[1] < MOST_CARD_PIXELS && largeOf(entry);
  return html("div", {class: "mount"}, [picture(entry, layers, large)]);
}

function describeFigures(entry) {
  const unusual = [...parts.keys()].filter(part => parts[part].kind && mostOf(entry, part) > parts[part].usual);
  const counts = unusual.map(part => exactly(part, mostOf(entry, part))).join(", ");
  return counted(entry.figures.length, "figure") + (counts && (entry.figures.length > 1 ? ", up to " : ", ") + counts);
}

function card(entry) {
  const drawings = entry.prediction ? [entry.labels, entry.prediction] : [entry.labels];
  const lines = [
    entry.prediction && `Agreement ${entry.prediction.agreement}: ${mistakesOf(entry)}`,
    entry.copy && `Copy with ${effectsOf(entry)}`,
    entry.labels && !entry.copy && [entry.split, describeFigures(entry)].filter(Boolean).join(" · "),
  ];
  const badges = [
    entry.refused && badge("✕ Refused", "error"),
    !entry.refused && entry.notes.length > 0 && badge(`▲ ${counted(entry.notes.length, "warning")}`, "warning"),
    ...entry.copy ? [] : entry.tags.map(tag => badge(tag)),
  ];
  return viewerLink(gallery.choices, entry, null, {class: entry.copy ? "card copy" : "card"}, [
    html("div", {class: "mounts"}, drawings.map(drawing => thumbnail(entry, drawing, entry.notes))),
    html("b", {}, [entry.name]),
    ...lines.filter(Boolean).map(line => html("span", {class: "muted"}, [line])),
    html("span", {class: "badges"}, badges),
  ]);
}

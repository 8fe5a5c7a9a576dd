// The list of refused files and of warnings. Each line opens its picture.

const FINDINGS_AT_ONCE = 12;
const SEVERITIES = {
  error: ["Refused files", "These are left out of every count until they are corrected."],
  warning: ["Warnings", "These labels are unusual, and may still be right. A warning alone refuses no file."],
};

function findingLine(note) {
  const {entry} = note;
  const file = html("b", {}, [entry.file ?? entry.name]);
  note.line = viewerLink({view: "findings"}, entry, note, {class: `finding ${note.severity}`}, [
    thumbnail(entry, null, [note]),
    html("span", {}, [severityBadge(note), " ", file, html("br"), note.message]),
  ]);
  return html("li", {}, [note.line]);
}

function findingsOfKind(kind, alike) {
  const list = html("ul");
  const showMore = number => {
    list.append(...alike.slice(list.children.length, list.children.length + number).map(findingLine));
    more.hidden = list.children.length === alike.length;
  };
  const more = button("Show more", () => showMore(10 * FINDINGS_AT_ONCE));
  showMore(FINDINGS_AT_ONCE);
  return html("section", {}, [html("h3", {}, [`${kind} (${formatted(alike.length)})`]), list, more]);
}

function fillFindings(view) {
  for (const [severity, members] of grouped(notes, note => note.severity)) {
    const [title, meaning] = SEVERITIES[severity];
    view.append(html("h2", {}, [title]), html("p", {class: "muted"}, [meaning]));
    for (const [kind, alike] of grouped(members, note => note.kind)) view.append(findingsOfKind(kind, alike));
  }
  if (!notes.length) view.append(html("p", {}, ["No file was refused, and there are no warnings."]));
}

// All that the reader has chosen is in the address, and the page is drawn from that alone. So Back, Forward,
// reloading and bookmarks cannot leave the controls and the pictures at odds.

const readAddress = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
const addressOf = choices => "#" + new URLSearchParams(Object.entries(choices).filter(([, value]) => value));

/** `step` names what is being done: a run of one step, such as typing, is undone by one Back. */
function go(choices, step = null) {
  if (step && history.state?.step === step) history.replaceState(history.state, "", addressOf(choices));
  else history.pushState({step, fromPage: !$("viewer").open}, "", addressOf(choices));
  render();
}

function link(choices, attributes, children, step = null) {
  const anchor = html("a", {href: addressOf(choices), ...attributes}, children);
  anchor.onclick = event => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;  // a new tab or window
    event.preventDefault();
    if (!step) scrollTo(0, 0);
    go(choices, step);
  };
  return anchor;
}

const VIEWING = "viewing";

/** It opens the viewer over what `choices` show. */
function viewerLink(choices, entry, note, attributes, children) {
  return link({...choices, open: entry.id, note: note?.number}, attributes, children, VIEWING);
}

// Keeps the parts of the page marked `data-live` up to date. Without this script, reload the page.

const SECONDS = 2;
const source = document.body.dataset.live;
const lost = document.getElementById("lost");
const shown = new Map();

async function update() {
  // `location.origin` leaves out a name and password in the address, which fetch() refuses.
  const reply = await fetch(location.origin + source);
  if (!reply.ok) throw new Error(reply.statusText);
  const page = new DOMParser().parseFromString(await reply.text(), "text/html");
  for (const part of document.querySelectorAll("main [data-live]")) {
    const fresh = page.getElementById(part.id);
    // A part that has not changed is left alone, and keeps its focus and what was typed in it.
    if (fresh && fresh.innerHTML !== shown.get(part.id)) {
      shown.set(part.id, fresh.innerHTML);
      const focused = [...part.querySelectorAll("a, button")].find((e) => e.matches(":focus"));
      part.replaceChildren(...fresh.childNodes);
      [...part.querySelectorAll("a, button")].find((e) => e.isEqualNode(focused))?.focus();
    }
  }
}

async function keepUp() {
  if (!document.hidden) {
    lost.hidden = await update().then(() => true, () => false);
  }
  setTimeout(keepUp, SECONDS * 1000);
}

if (source) {
  for (const part of document.querySelectorAll("main [data-live]")) shown.set(part.id, part.innerHTML);
  setTimeout(keepUp, SECONDS * 1000);
}

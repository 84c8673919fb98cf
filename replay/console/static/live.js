// Keeps the parts of the page marked `data-live` up to date. Without this script, reload the page.

const SECONDS = 2;
const source = document.body.dataset.live;
const shown = new Map();

/** A form is known by where it goes and by its hidden fields. */
function identity(form) {
  const hidden = [...form.querySelectorAll("input[type=hidden]")].map((field) => field.value);
  return JSON.stringify([form.getAttribute("action"), hidden]);
}

/** The forms that are on the page stay, with what was typed and chosen in them. */
function refresh(part, fresh) {
  const focused = part.contains(document.activeElement) ? document.activeElement : null;
  const withFields = "form:has(input:not([type=hidden]), textarea, select)";
  const kept = new Map([...part.querySelectorAll(withFields)].map((form) => [identity(form), form]));
  const open = [...part.querySelectorAll("details[open] > summary")].map((s) => s.textContent);
  part.replaceChildren(...fresh.childNodes);
  for (const summary of part.querySelectorAll("summary")) {
    if (open.includes(summary.textContent)) summary.parentElement.open = true;
  }
  for (const form of part.querySelectorAll(withFields)) {
    const old = kept.get(identity(form));
    kept.delete(identity(form));
    if (old) form.replaceWith(old);
  }
  // A form that is no longer offered stays too, while it holds something that was typed.
  part.prepend(...[...kept.values()].filter((form) => edited.has(form)));
  const controls = [...part.querySelectorAll("a, button, summary")];
  const target = focused?.isConnected ? focused : controls.find((e) => e.isEqualNode(focused));
  target?.focus({ preventScroll: true });
}

async function update() {
  // `location.origin` leaves out a name and password in the address, which fetch() refuses.
  const reply = await fetch(location.origin + source, { headers: { "X-Page-Update": "1" } });
  document.getElementById("signed-out").hidden = reply.status !== 401;
  if (reply.status === 401) return;
  if (!reply.ok) throw new Error(reply.statusText);
  const page = new DOMParser().parseFromString(await reply.text(), "text/html");
  for (const part of document.querySelectorAll("main [data-live]")) {
    const fresh = page.getElementById(part.id);
    if (fresh && fresh.innerHTML !== shown.get(part.id)) {
      shown.set(part.id, fresh.innerHTML);
      refresh(part, fresh);
    }
  }
}

async function keepUp() {
  if (!document.hidden) {
    document.getElementById("lost").hidden = await update().then(() => true, () => false);
  }
  setTimeout(keepUp, SECONDS * 1000);
}

const edited = new WeakSet();
document.addEventListener("input", (event) => event.target.form && edited.add(event.target.form));

if (source) {
  for (const part of document.querySelectorAll("main [data-live]")) shown.set(part.id, part.innerHTML);
  setTimeout(keepUp, SECONDS * 1000);
}

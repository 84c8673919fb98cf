// A page that is sent again cannot hold the file that was chosen in it. So a form with a file is
// sent from here, and its page stays if the form is refused.

function showNote(note) {
  note.hidden = false;
  note.tabIndex = -1;
  note.focus();
}

async function sendInPlace(form, submitter) {
  const body = new FormData(form, submitter);
  for (const id of ["lost", "signed-out"]) document.getElementById(id).hidden = true;
  document.getElementById("refusal")?.remove();
  const reply = await fetch(location.origin + form.getAttribute("action"), { method: "POST", body });
  if (reply.redirected) return location.assign(reply.url);
  if (reply.status === 401) return showNote(document.getElementById("signed-out"));
  const page = new DOMParser().parseFromString(await reply.text(), "text/html");
  const main = document.querySelector("main");
  if (reply.ok) return main.replaceWith(page.querySelector("main"));
  const note = page.querySelector("#refusal, main > .note.bad:not([hidden])");
  note.id = "refusal";
  main.prepend(note);
  showNote(note);
}

document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (![...form.querySelectorAll("input[type=file]")].some((input) => input.files.length)) return;
  event.preventDefault();
  if (form.ariaBusy === "true") return;
  form.ariaBusy = "true";
  await sendInPlace(form, event.submitter).catch(() => showNote(document.getElementById("lost")));
  form.ariaBusy = "false";
});

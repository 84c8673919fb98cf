// Suggestions while typing. Without this script the box works all the same.

const box = document.querySelector("input[data-suggest]");
let pause;

async function suggest() {
  const typed = box.value;
  const reply = await fetch(`${box.dataset.suggest}?${new URLSearchParams({ q: typed })}`);
  if (reply.ok && box.value === typed) {
    const [, suggestions] = await reply.json();
    box.list.replaceChildren(...suggestions.map((text) => new Option("", text)));
  }
}

box?.addEventListener("input", () => {
  clearTimeout(pause);
  if (box.value.trim().length > 1) {
    pause = setTimeout(() => suggest().catch(() => box.list.replaceChildren()), 200);
  }
});

// The one invented site that a script builds. Its pages are hash routes, and their text comes as JSON.

const add = (parent, tag, properties) =>
  parent.appendChild(Object.assign(document.createElement(tag), properties));
const load = async (name) => (await fetch(["", "api", name].join("/"))).json();

async function show() {
  const [menu, page] = await Promise.all([load("menu"), load(location.hash.slice(2) || "inicio")]);
  const [nav, main] = document.querySelectorAll("nav, main");
  nav.replaceChildren();
  for (const item of menu) {
    add(nav, "a", {href: item.href, textContent: item.title});
    nav.append(" ");
  }
  main.replaceChildren();
  add(main, "h1", {textContent: page.title});
  add(main, "img", {className: "picture", src: page.picture, alt: "Paisagem do vale"});
  add(main, "p", {textContent: page.text});
}

addEventListener("hashchange", show);
show();

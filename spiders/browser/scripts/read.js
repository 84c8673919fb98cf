// The text and links that the page has shown. Both are collected as it changes, because opening one
// tab or route hides another.

const MAX_TEXT = 1_000_000, MAX_HTML = 5_000_000, MAX_LINKS = 10_000, MAX_URL = 8000;
const lines = new Set(), links = new Map();
let textLength = 0, linesRead = 0, linksRead = 0;

const cut = (text, length) => String(text ?? "").slice(0, length).toWellFormed();

function visibleText(root) {
  const parts = root === document ? [document.body] : [...root.childNodes];
  return parts.map((part) => {
    if (part?.nodeType === Node.TEXT_NODE) return root.host.checkVisibility() ? part.data : "";
    // `innerText` gives the source of an element that is not rendered, such as a style sheet.
    return part?.checkVisibility?.() || part === document.body ? part?.innerText ?? "" : "";
  }).join("\n");
}

function addLink(url, text = "", nofollow = false) {
  if (links.size < MAX_LINKS && url.length < MAX_URL && /^https?:/.test(url) && !links.has(url)) {
    links.set(url, {url, text: cut(text.replace(/\s+/g, " ").trim(), 200), nofollow});
  }
}

function collect() {
  for (const line of roots().map(visibleText).join("\n").split("\n")) {
    const text = line.trim();
    if (text && textLength < MAX_TEXT && !lines.has(text)) {
      lines.add(text);
      textLength += text.length;
    }
  }
  for (const link of findAll("a[href], area[href]")) {
    const url = URL.parse(link.getAttribute("href"), document.baseURI)?.href;
    if (url) addLink(url, link.textContent, link.relList.contains("nofollow"));
  }
  for (const url of destinations) addLink(url);
}

// What has been collected since the last call.
function readNew() {
  collect();
  const found = {
    text: cut([...lines].slice(linesRead).join("\n"), MAX_TEXT),
    links: [...links.values()].slice(linksRead),
  };
  [linesRead, linksRead] = [lines.size, links.size];
  return found;
}

function read() {
  linesRead = linksRead = 0;
  const html = roots().map((root) => root.documentElement?.outerHTML ?? root.innerHTML).join("");
  return {
    ...readNew(),
    title: cut(document.title, 1000),
    html: cut(html, MAX_HTML),
    base_url: document.baseURI,
  };
}

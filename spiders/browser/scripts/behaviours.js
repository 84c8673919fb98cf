// Each behaviour does one thing and gives true, or gives false at once if it has nothing to do.

const MAX_SCROLLS = 100, MAX_EXTENSIONS = 20, MAX_OPENED = 100, MAX_PLAYED = 10;
const used = new WeakSet();
const counts = {scrolls: 0, extensions: 0, presses: 0, opened: 0, played: 0};
const size = () => document.getElementsByTagName("*").length;

function unused(selector) {
  return findAll(selector).filter((element) => !used.has(element) && !element.disabled);
}

// Applications often scroll a panel, and not the document.
function scrollingElement() {
  const overflows = (element) => element.scrollHeight > element.clientHeight + 1;
  let panel = document.elementFromPoint(innerWidth / 2, innerHeight / 2);
  if (document.scrollingElement && overflows(document.scrollingElement)) {
    return document.scrollingElement;
  }
  while (panel && !(overflows(panel) && /auto|scroll/.test(getComputedStyle(panel).overflowY))) {
    panel = panel.parentElement;
  }
  return panel;
}

let heightAtEnd = null;

function scroll() {
  const element = scrollingElement();
  if (!element || counts.scrolls >= MAX_SCROLLS) return false;
  if (!(state.watchesScroll || window.onscroll || document.onscroll || element.onscroll)) return false;
  if (heightAtEnd !== null && element.scrollHeight > heightAtEnd) counts.extensions++;
  if (counts.extensions > MAX_EXTENSIONS) return false;
  const before = element.scrollTop;
  element.scrollBy({top: Math.min(element.clientHeight, innerHeight), behavior: "instant"});
  const isAtEnd = element.scrollTop + element.clientHeight >= element.scrollHeight - 1;
  heightAtEnd = isAtEnd ? element.scrollHeight : null;
  if (element.scrollTop <= before) return false;
  counts.scrolls++;
  return true;
}

// The size of the page when each "load more" button was last pressed.
const pressed = new WeakMap();

function loadMore() {
  if (counts.presses >= MAX_EXTENSIONS) return false;
  const named = "[class*=load-more i], [class*=loadmore i], [class*=load_more i], [id*=load-more i]";
  const elements = size();
  const button = unused(BUTTONS).find((each) =>
    (each.matches(named) || (saysLoadMore(each) && !leadsAway(each))) &&
    (pressed.get(each) ?? 0) < elements && isVisible(each));
  if (!button) return false;
  pressed.set(button, elements);
  counts.presses++;
  button.click();
  return true;
}

async function openCollapsed() {
  const toggles = "[aria-expanded=false]:not([aria-haspopup], [role=combobox], input), " +
    ".collapsed[data-toggle=collapse], .collapsed[data-bs-toggle=collapse]";
  const closed = unused(`details:not([open]), ${toggles}`)
    .filter((each) => isVisible(each) && !leadsAway(each)).slice(0, MAX_OPENED - counts.opened);
  for (const element of closed) {
    used.add(element);
    counts.opened++;
    if (element.matches("details")) element.open = true;
    else if (element.getAttribute("aria-expanded") !== "true") element.click();
    // In an accordion the next click closes this part, so let it render first.
    await sleep(0);
    if (closed.length > 1 && counts.opened <= 20) collect();
  }
  return closed.length > 0;
}

function openTab() {
  const tab = unused("[role=tab][aria-selected=false]").find((x) => isVisible(x) && !leadsAway(x));
  if (!tab || counts.opened >= MAX_OPENED) return false;
  for (const shown of findAll("[role=tab][aria-selected=true]")) used.add(shown);
  used.add(tab);
  counts.opened++;
  tab.click();
  return true;
}

const PLAY_BUTTONS = ".vjs-big-play-button, .plyr__control--overlaid, .jw-icon-display, " +
  ".mejs__overlay-button, .mejs-overlay-button, .fp-play, .ytp-large-play-button";

// Media is played only until the player has asked for it. Decoding more would find nothing new.
async function playMedia() {
  const all = findAll("video, audio");
  const idlePlayers = all.filter((media) => !used.has(media) && media.readyState === 0)
    .slice(0, MAX_PLAYED - counts.played);
  counts.played += idlePlayers.length;
  if (idlePlayers.length) {
    for (const button of unused(PLAY_BUTTONS).filter(isVisible).slice(0, MAX_PLAYED)) {
      used.add(button);
      button.click();
    }
  }
  await Promise.all(idlePlayers.map((media) => {
    used.add(media);
    media.muted = true;
    const found = new Promise((done) => media.addEventListener("loadedmetadata", done));
    return Promise.race([media.play().catch(() => {}), found, sleep(2000)]);
  }));
  for (const media of all) if (!media.paused) media.pause();
  return idlePlayers.length > 0;
}

let beforeClick = null;

async function step() {
  // A button may turn out to lead to another route, whose text is not this page's.
  const {path, title} = beforeClick ?? {};
  beforeClick = null;
  if (path && path !== location.pathname && title !== document.title && canGoBack()) {
    history.back();
    return true;
  }
  if (await playMedia()) return true;
  // Long lists may remove what has scrolled out of view.
  if (counts.scrolls % 5 === 4 || path) collect();
  if (scroll()) return true;
  collect();
  beforeClick = {path: location.pathname, title: document.title};
  return loadMore() || await openCollapsed() || openTab();
}

// For a new route, which has limits of its own.
function restartBehaviours() {
  for (const name of Object.keys(counts)) counts[name] = 0;
  heightAtEnd = beforeClick = null;
  scrollingElement()?.scrollTo({top: 0, behavior: "instant"});
}

function canGoBack() {
  return navigation.entries()[navigation.currentEntry?.index - 1]?.sameDocument;
}

// Links that the page's own router handles, with no new document.

const offered = new Set();
let home = null;

const withoutHash = (url) => url.split("#")[0];

function isHashRoute(link) {
  const name = link.hash.slice(1);
  if (!name || withoutHash(link.href) !== withoutHash(home.url)) return false;
  return /^[/!]/.test(name) || ((state.watchesHash || window.onhashchange) && !document.getElementById(name) &&
    !document.getElementsByName(name).length);
}

function mayBeHistoryRoute(link) {
  return link.origin === home.origin && !link.href.includes("#") && !link.hasAttribute("download") &&
    link.href !== withoutHash(home.url) && ["", "_self"].includes(link.target) &&
    // These attributes have Rails, Turbo and htmx send a request that changes something.
    !link.matches("[data-method], [data-turbo-method], [hx-post], [rel~=nofollow]") &&
    !/\.(?!html?$|php$|aspx?$)\w{2,4}$/i.test(link.pathname);
}

// History routes come first: their links may be gone once a hash route is shown.
function routes() {
  const isFirst = !home;
  home ??= {url: location.href, origin: location.origin, entry: navigation.currentEntry};
  offered.add(home.url);
  const anchors = findAll("a[href]").filter((link) => link instanceof HTMLAnchorElement);
  const hashRoutes = anchors.filter(isHashRoute).map((link) => link.href);
  const hasRouter = isFirst && (state.watchesHistory || window.onpopstate);
  const candidates = [
    ...(hasRouter ? anchors.filter(mayBeHistoryRoute) : []).map((link) => link.href),
    // One with a query often only names a heading of another.
    ...hashRoutes.filter((url) => !/#.*\?/.test(url)),
    ...hashRoutes,
  ];
  return candidates.filter((url) => !offered.has(url) && offered.add(url)).slice(0, 2000);
}

async function follow(url) {
  state.mayReload = false;
  if (url.includes("#")) {
    await returnHome(withoutHash(location.href) !== withoutHash(url));
    const departures = state.departures;
    restartBehaviours();
    location.href = url;
    return state.departures === departures;
  }
  const find = () => findAll("a[href]").find((link) => link.href === url);
  await returnHome(!find());
  const link = find(), departures = state.departures;
  link?.click();
  return Boolean(link) && state.departures === departures;
}

async function returnHome(isNeeded) {
  if (!isNeeded || !home.entry?.sameDocument || home.entry.index < 0) return;
  await Promise.race([navigation.traverseTo(home.entry.key).finished.catch(() => {}), sleep(1000)]);
  await idle(400);
}

function readRoute(url) {
  return {url, ...readNew()};
}

// Runs before the page's own scripts. It notes what they wait for, and keeps the page in place.

const later = window.setTimeout.bind(window), cancel = window.clearTimeout.bind(window);
const nextFrame = window.requestAnimationFrame.bind(window);
const listen = EventTarget.prototype.addEventListener;
// The page may declare globals of these names.
const navigation = window.navigation, display = window.screen;
const now = performance.now.bind(performance);
const sleep = (milliseconds) => new Promise((done) => later(done, milliseconds));

const state = {
  // Whether scrolling can make anything happen.
  watchesScroll: false,
  // Whether the page may have a router.
  watchesHash: false,
  watchesHistory: false,
  mayReload: false,
  keepsPlace: window === window.top,
  hasLeft: false,
  // Counts the attempts to load another document.
  departures: 0,
};
const destinations = new Set();
const shadowRoots = [];

function spy(owner, name, after) {
  owner[name] = new Proxy(owner[name], {
    apply(original, self, values) {
      const result = Reflect.apply(original, self, values);
      after(result, ...values);
      return result;
    },
  });
}

function noteDestination(url) {
  const parsed = url && URL.parse(url, document.baseURI);
  if (parsed && destinations.size < 1000) destinations.add(parsed.href);
}

// Pending timers, by id. A chain of timers may never end, so only its first two are listed.
const timers = new Map();
let timerDepth = 0;
window.setTimeout = new Proxy(window.setTimeout, {
  apply(original, self, [callback, delay, ...rest]) {
    if (typeof callback !== "function" || timerDepth >= 2 || timers.size >= 1000) {
      return later(nested(callback, timerDepth + 1), delay, ...rest);
    }
    const run = nested(callback, timerDepth + 1);
    const id = later(function (...values) {
      timers.delete(id);
      run.apply(this, values);
    }, delay, ...rest);
    timers.set(id, {delay: Number(delay) || 0, due: now() + (Number(delay) || 0)});
    return id;
  },
});
spy(window, "clearTimeout", (_, id) => timers.delete(id));

function nested(callback, depth) {
  if (typeof callback !== "function") return callback;
  return function (...values) {
    timerDepth = depth;
    try {
      callback.apply(this, values);
    } finally {
      timerDepth = 0;
    }
  };
}

// An animation has the page drawn 60 times a second, and a screenshot could catch it halfway.
function endAnimations() {
  for (const animation of roots().flatMap((root) => root.getAnimations())) {
    const followsClock = animation.timeline === document.timeline && animation.playbackRate;
    if (!followsClock || animation.playState !== "running") continue;
    if (Number.isFinite(animation.effect.getComputedTiming().endTime)) animation.finish();
    else animation.pause();
  }
}

// Resolves after the timers that are no longer than `longest`, and the next rendering of the page.
// Gives whether short timers are pending again by then.
async function idle(longest) {
  state.keepsPlace = true;
  let due = 0;
  for (const timer of timers.values()) if (timer.delay <= longest) due = Math.max(due, timer.due);
  if (due) {
    endAnimations();
    await sleep(due - now() + 1);
  }
  endAnimations();
  await Promise.race([new Promise(nextFrame), sleep(500)]);
  // Intersection observers, and frameworks that render in a task, run after the frame.
  await sleep(30);
  for (const timer of timers.values()) if (timer.delay <= 400) return true;
  return false;
}

spy(EventTarget.prototype, "addEventListener", (_, type) => {
  if (type === "scroll") state.watchesScroll = true;
  if (type === "hashchange") state.watchesHash = true;
  if (type === "popstate" || type === "navigate") state.watchesHistory = true;
});
spy(IntersectionObserver.prototype, "observe", () => { state.watchesScroll = true; });
spy(window, "setInterval", () => { state.watchesScroll = true; });
spy(Element.prototype, "attachShadow", (root) => shadowRoots.push(new WeakRef(root)));
// The recording proxy's content security policy stops the pop-up itself.
spy(window, "open", (_, url) => noteDestination(url));

// Under that policy, setting `document.domain` would throw, where it is normally ignored.
Object.defineProperty(Document.prototype, "domain", {set() {}});

// The real window is tiny, and some pages choose their layout by its size.
for (const side of ["Width", "Height"]) {
  Object.defineProperty(window, `outer${side}`, {get: () => display[side.toLowerCase()]});
}

// Another page is crawled in its own turn, under its own URL.
listen.call(navigation, "navigate", (event) => {
  const {url, sameDocument} = event.destination;
  if (!state.keepsPlace || state.hasLeft) return;
  if (!event.formData && event.navigationType !== "traverse") noteDestination(url);
  if (sameDocument || (state.mayReload && url === location.href)) return;
  state.departures++;
  event.preventDefault();
});

const roots = () => [document, ...shadowRoots.map((root) => root.deref())]
  .filter((root) => root?.isConnected);
const findAll = (selector) => roots().flatMap((root) => [...root.querySelectorAll(selector)]);

function isVisible(element) {
  return element.checkVisibility({visibilityProperty: true}) && element.getClientRects().length > 0;
}

// Whether a click would only follow a link.
function leadsAway(element) {
  const href = element.closest("a[href]")?.getAttribute("href").trim();
  return Boolean(href) && !/^(#(?![/!])|javascript:)/i.test(href);
}

const BUTTONS = "button, a, [role=button], input[type=button], input[type=submit], [onclick]";

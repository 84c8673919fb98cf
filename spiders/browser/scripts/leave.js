// Ending a page where it is, because a navigation to about:blank costs as much as a small page.

const stopLoading = window.stop.bind(window);
let hasWorkers = false;

for (const name of ["Worker", "SharedWorker"].filter((each) => window[each])) {
  window[name] = new Proxy(window[name], {
    construct(...values) {
      hasWorkers = true;
      return Reflect.construct(...values);
    },
  });
}

for (const type of ["beforeunload", "pagehide", "unload", "visibilitychange"]) {
  addEventListener(type, (event) => state.hasLeft && event.stopImmediatePropagation(), true);
}

// Called with the page's scripts off. They are on again just before the next page replaces it, so
// it is left with no timers, no frames and no right to make a request.
// Gives false if that is not enough, and the document must be unloaded.
function leave() {
  state.hasLeft = true;
  try {
    localStorage.clear();
    sessionStorage.clear();
  } catch {
    // A page with an opaque origin has no storage.
  }
  if (hasWorkers || !(document.documentElement instanceof HTMLHtmlElement)) return false;
  const head = document.createElement("head"), policy = document.createElement("meta");
  policy.httpEquiv = "Content-Security-Policy";
  policy.content = "default-src 'none'";
  head.append(policy);
  document.documentElement.replaceChildren(head);
  stopLoading();
  // Timeouts and intervals are numbered together.
  for (let id = later(() => {}); id > 0; id--) cancel(id);
  for (let id = nextFrame(() => {}); id > 0; id--) cancelAnimationFrame(id);
  return true;
}

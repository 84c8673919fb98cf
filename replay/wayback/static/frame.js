// Runs in the page with the banner: keeps the banner and the address in step with the frame.
(function () {
  "use strict";
  const MODE = /(\/web\/\d+)[a-z]{2,4}_\//;
  const frame = () => document.getElementById("replay");
  const withoutHash = (url) => url.split("#")[0];
  let shown = withoutHash(location.href);

  function framedAddress() {
    try {
      const address = frame().contentWindow.location.href;
      return MODE.test(address) ? address.replace(MODE, "$1/") : null;
    } catch {
      return null;
    }
  }

  async function follow(isNewPage) {
    const address = framedAddress();
    if (!address) return;
    history.replaceState(null, "", address);
    if (withoutHash(address) === shown) return;
    shown = withoutHash(address);
    const response = await fetch(shown, { headers: { Accept: "text/html" } });
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    if (withoutHash(address) !== shown) return;
    if (page.getElementById("replay")) {
      document.getElementById("banner").replaceWith(page.getElementById("banner"));
      document.title = page.title;
      frame().title = page.getElementById("replay").title;
    } else if (isNewPage) {
      // The link leads to what we lack or hide, and the old banner must not stand over that.
      location.reload();
    }
  }

  // A frame's load event does not bubble, but it can be caught on its way down.
  document.addEventListener("load", (event) => event.target === frame() && follow(true), true);

  addEventListener("message", (event) => {
    // Wombat speaks when the page is ready, and when a script changes its address.
    if (event.data && event.data.wb_type) follow(event.data.wb_type === "load");
  });

  function passHash() {
    if (location.hash) frame().contentWindow.location.replace(frame().src + location.hash);
  }
  addEventListener("DOMContentLoaded", passHash);
  addEventListener("hashchange", () => (frame().contentWindow.location.hash = location.hash));

  // The archived page shares this origin. Only the visitor may lead the window out of it.
  if (window.navigation) {
    navigation.addEventListener("navigate", (event) => {
      const isOurs = event.destination.url.startsWith(location.origin + "/");
      if (event.cancelable && !isOurs && !event.userInitiated) event.preventDefault();
    });
  }
  window.open = () => null;

  // Scripts that pywb has rewritten call this on any window that they post a message to.
  window.__WB_pmw = function () {
    return this;
  };
})();

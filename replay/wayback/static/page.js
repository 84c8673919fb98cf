// Runs first in every archived page: starts pywb's wombat, and stops the requests that wombat misses.
(function () {
  "use strict";
  const FRAME = "___wb_replay_top_frame";
  const script = document.currentScript;
  const facts = script.dataset;
  // A `srcdoc` frame's location has no origin, and a page's `var parent` replaces the window's.
  const { origin, parent } = window;
  const prefix = origin + facts.prefix;
  const original = new URL(facts.url);
  // Wombat is about to make these return the original site's addresses.
  const NativeURL = URL;
  const attribute = Function.prototype.call.bind(Element.prototype.getAttribute);
  const baseURI = Object.getOwnPropertyDescriptor(Node.prototype, "baseURI").get.bind(document);

  function archived(link) {
    const url = new NativeURL(link, baseURI());
    const isLive = /^https?:$/.test(url.protocol) && url.origin !== origin;
    return isLive ? prefix + facts.requested + "mp_/" + url.href : url.href;
  }

  const hasBanner = window.name === FRAME && parent !== window;
  const tellBanner = (archiver, address) => parent.postMessage({ archiver, address }, facts.portal);
  const withoutHash = (url) => url.split("#")[0];

  // The banner cannot see into this origin. It loads each new page itself, so the two always agree.
  function leave(url, how) {
    const isAnotherPage = url.startsWith(prefix) && withoutHash(url) !== withoutHash(location.href);
    if (hasBanner && isAnotherPage) tellBanner(how === "replace" ? how : "push", url);
    return hasBanner && isAnotherPage;
  }
  if (parent !== window && outermost() === window) tellBanner("arrived", location.href);

  // In a sandbox, a frame may not navigate a sibling frame. It can ask that frame to navigate itself.
  window.__archiverGo = (url, how) => leave(url, how) || location.assign(url);

  function outermost() {
    let frame = window;
    try {
      while (frame !== frame.parent && frame.parent.__archiverGo) frame = frame.parent;
    } catch {
      // Another site has put the archive in a frame.
    }
    return frame;
  }

  function named(name, frame) {
    if (frame.name === name) return frame;
    for (let i = 0; i < frame.length; i++) {
      try {
        const found = named(name, frame[i]);
        if (found) return found;
      } catch {
        // A frame with an origin of its own is no target.
      }
    }
    return null;
  }

  // No window can be opened, so a link to a new window replaces the page.
  function go(link, target) {
    const frame = (target !== FRAME && named(target, outermost())) || outermost();
    if (frame.__archiverGo) frame.__archiverGo(archived(link));
    else frame.frameElement.src = archived(link);
    return frame;
  }

  function targetOf(element) {
    const base = document.querySelector("base[target]");
    const target = attribute(element, "target") || (base && attribute(base, "target"));
    return target && target !== "_self" ? target : null;
  }

  window.open = (link, target) => {
    const isWanted = !navigator.userActivation || navigator.userActivation.isActive;
    return link && isWanted ? go(link, target || FRAME) : null;
  };

  addEventListener("click", (event) => {
    const link = event.target.closest && event.target.closest("a[href], area[href]");
    const isPlain = !(event.defaultPrevented || event.ctrlKey || event.metaKey || event.shiftKey);
    const url = link && isPlain ? archived(attribute(link, "href")) : "";
    if (!/^https?:/.test(url)) return;
    if (targetOf(link)) {
      event.preventDefault();
      go(attribute(link, "href"), targetOf(link));
    } else if (!window.navigation && !link.hasAttribute("download") && leave(url)) {
      event.preventDefault();
    }
  });

  addEventListener("submit", (event) => {
    if (targetOf(event.target) && !named(targetOf(event.target), window)) {
      event.target.target = "_self";
    }
  });

  // No content security policy stops a window from navigating away.
  if (window.navigation) {
    navigation.addEventListener("navigate", (event) => {
      const url = event.destination.url;
      if (!event.cancelable) return;
      const isPlain = !(event.destination.sameDocument || event.formData);
      if (archived(url) !== url) {
        event.preventDefault();
        window.__archiverGo(archived(url), event.navigationType);
      } else if (isPlain && event.downloadRequest === null && leave(url, event.navigationType)) {
        event.preventDefault();
      }
    });
  }

  // No content security policy stops these from reaching the network.
  delete window.RTCPeerConnection;
  delete window.webkitRTCPeerConnection;

  // Replay sends what a script fetches without rewriting it. Wombat marks only XMLHttpRequest.
  const nativeFetch = fetch;
  window.fetch = function fetch(request) {
    request.headers.set("X-Pywb-Requested-With", "fetch");
    return nativeFetch(request);
  };

  // A module with two URLs would run twice, so each gets the URL that the server writes for it.
  const wombat = _WBWombat.prototype;
  const { getFinalUrl, rewriteScript, rwModForElement } = wombat;
  const moduleUrl = (url, mode = "esm_") => `${prefix}${facts.requested}${mode}/${url}`;
  wombat.getFinalUrl = function (isRelative, mode, url) {
    const isScript = mode === "esm_" || mode === "js_";
    return isScript ? moduleUrl(url, mode) : getFinalUrl.call(this, isRelative, mode, url);
  };
  wombat.rwModForElement = function (element, name) {
    return element?.rel === "modulepreload" ? "esm_" : rwModForElement.call(this, element, name);
  };
  // Wombat takes every script that a page adds for a classic one.
  const SPECIFIERS = {
    importmap: /(")((?:\.{0,2}\/|https?:)[^"]*)/g,
    module: /(\b(?:from|import)\s*\(?["'])((?:\.{0,2}\/|https?:)[^"']*)/g,
  };
  wombat.rewriteScript = function (element) {
    if (element.type === "speculationrules") element.type = "text/plain";
    const specifiers = !element.hasAttribute("src") && SPECIFIERS[element.type];
    if (!specifiers) return rewriteScript.call(this, element);
    element.text = element.text.replace(specifiers, (all, before, link) =>
      link.startsWith(prefix) ? all : before + moduleUrl(new NativeURL(link, document.baseURI)),
    );
    return true;
  };

  const [, ...date] = /^(....)(..)(..)(..)(..)(..)$/.exec(facts.timestamp).map(Number);
  date[1] -= 1;
  window.wbinfo = {
    url: facts.url,
    top_url: prefix + facts.requested + "/" + facts.url,
    top_host: facts.portal,
    timestamp: facts.timestamp,
    request_ts: facts.requested,
    prefix: prefix,
    mod: "mp_",
    is_framed: true,
    is_live: false,
    coll: "web",
    proxy_magic: "",
    static_prefix: script.src.replace(/[^/]*$/, ""),
    enable_auto_fetch: false,
    target_frame: FRAME,
    wombat_ts: facts.timestamp,
    wombat_sec: String(Date.UTC(...date) / 1000),
    wombat_scheme: original.protocol.slice(0, -1),
    wombat_host: original.host,
    wombat_opts: {},
  };
  window._WBWombatInit(window.wbinfo);

  // After one script's `var parent = …`, the next must see that value.
  const proxied = _wb_wombat.local_init;
  _wb_wombat.local_init = (name) => {
    const replaced = Object.getOwnPropertyDescriptor(window, name)?.value;
    return replaced && replaced !== window ? replaced : proxied(name);
  };
})();

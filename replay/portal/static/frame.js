// Runs in the page with the banner, on the portal's origin, where no archived page can reach.
// No message from the frame is written into the banner: it can only ask for another archived
// page, which is then loaded whole, with a banner of its own.
(function () {
  "use strict";
  const SANDBOX = "allow-same-origin allow-scripts allow-forms allow-modals allow-downloads";
  const ADDRESS = /^(.*?\/web\/)(\d+(?:-[0-9a-f]{8})?)(?:[a-z]{2,4}_)?\/([^#]*)(#.*)?$/;
  const isPdf = document.currentScript.src.endsWith("#pdf");
  let frame, shown;

  function parse(address) {
    const [, prefix, date, url, hash = ""] = ADDRESS.exec(new URL(address).href) || [];
    return { prefix, date, url, hash };
  }
  const here = parse(location.href);

  function start() {
    const template = document.getElementById("scripted");
    const written = (template ? template.content : document).getElementById("replay");
    frame = written.cloneNode();
    // It may not navigate this window or open another. Browsers show no PDF in a sandbox.
    if (!isPdf) frame.setAttribute("sandbox", SANDBOX);
    shown = parse(frame.getAttribute("src"));
    frame.src = frame.getAttribute("src") + location.hash;
    (template || written).replaceWith(frame);
  }

  function follow(address, move) {
    const to = parse(address);
    if (to.prefix === shown.prefix) move(`${here.prefix}${to.date}ln_/${to.url}${to.hash}`);
  }

  function arrived(address) {
    const at = parse(address);
    if (at.date !== shown.date || at.url !== shown.url) follow(address, (to) => location.replace(to));
  }

  // As on the live web, a script may change the address within its own site. The date stays.
  function renamed(url) {
    const to = new URL(url);
    if (!to.href.startsWith(new URL(shown.url).origin + "/")) return;
    history.replaceState(null, "", `${here.prefix}${here.date}/${to.href}`);
  }

  addEventListener("DOMContentLoaded", start);

  addEventListener("message", ({ source, origin, data }) => {
    if (!frame || source !== frame.contentWindow || origin !== new URL(shown.prefix).origin) return;
    if (data.archiver === "push") follow(data.address, (to) => location.assign(to));
    else if (data.archiver === "replace") follow(data.address, (to) => location.replace(to));
    else if (data.archiver === "arrived") arrived(data.address);
    else if (data.wb_type === "replace-url") renamed(data.url);
    else if (data.wb_type === "hashchange") {
      history.replaceState(null, "", Object.assign(new URL(location.href), { hash: data.hash }));
    }
  });

  addEventListener("hashchange", () => {
    const { url, hash } = parse(location.href);
    const page = url === here.url ? shown.url : url;
    frame.contentWindow.location.replace(`${shown.prefix}${shown.date}mp_/${page}${hash || "#"}`);
  });
})();

// Runs in an error page that may have arrived in the banner's frame, where it needs the window.
parent.postMessage(
  { archiver: "arrived", address: location.href },
  document.currentScript.dataset.portal,
);

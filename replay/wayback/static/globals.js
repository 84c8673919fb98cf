// What a rewritten module imports in place of the browser's own global names.
const proxied = (name) => globalThis._wb_wombat?.local_init(name) || globalThis[name];

export const window = proxied("window"), self = proxied("self"), document = proxied("document");
export const location = proxied("location"), top = proxied("top"), parent = proxied("parent");
export const frames = proxied("frames"), opener = proxied("opener");

// Rewritten code calls this before `postMessage`. Wombat defines it in pages, but not in workers.
if (!Object.prototype.__WB_pmw) {
  Object.defineProperty(Object.prototype, "__WB_pmw", { value() { return this; }, writable: true });
}

// Runs first in a module worker, which cannot call importScripts: starts wombat.
import "./wombatWorkers.js";

const [, prefix, originalURL] = /^(.*?\/web\/\d+)wkrm_\/(.*)$/.exec(location.href);
new WBWombat({ prefix, prefixMod: prefix + "wkrf_/", originalURL });

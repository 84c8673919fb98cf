import {Suspense, createElement as h, lazy, useEffect, useState} from "react";
import {createRoot} from "react-dom/client";

const Recipe = lazy(() => import("./recipe.js"));

function App() {
  const [hash, setHash] = useState(location.hash);
  useEffect(() => addEventListener("hashchange", () => setHash(location.hash)), []);
  return h("main", null,
    h("a", {href: "#/doces"}, "Doces"),
    h(Suspense, null, h(Recipe, {key: hash, name: hash.slice(2) || "sopas"})));
}
createRoot(document.getElementById("root")).render(h(App));

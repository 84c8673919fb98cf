import {createElement as h, useEffect, useState} from "react";

// JSONP, with a callback name that is new at each visit.
function load(name, done) {
  const callback = `jsonp${Math.floor(Math.random() * 1e9)}`;
  window[callback] = done;
  const script = document.createElement("script");
  script.src = `/api/recipe?name=${name}&callback=${callback}`;
  document.head.append(script);
}

export default function Recipe({name}) {
  const [recipe, setRecipe] = useState(null);
  const [open, setOpen] = useState(false);
  useEffect(() => load(name, setRecipe), [name]);
  return recipe && h("article", null,
    h("p", null, recipe.text),
    h("img", {src: `/img/${name}.png`}),
    h("button", {"aria-expanded": open, onClick: () => setOpen(!open)}, "Segredo"),
    open && h("img", {src: `/img/${name}-segredo.png`}));
}

import {h} from "vue";

export const article = ({text, picture}) => ({
  render: () => h("main", [h("p", text), h("img", {src: `/img/${picture}.png`})]),
});

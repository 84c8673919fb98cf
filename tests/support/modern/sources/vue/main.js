import {createApp, h} from "vue";
import {RouterLink, RouterView, createRouter, createWebHistory} from "vue-router";

const view = (name) => async () => {
  const {article} = await import("./article.js");
  return article(await (await fetch(`/data/${name}.json?t=${Date.now()}`)).json());
};
const router = createRouter({
  history: createWebHistory(),
  routes: [
    {path: "/", component: view("inicio")},
    {path: "/mantas", component: view("mantas")},
    {path: "/:rest(.*)", component: {render: () => h("p", "Página desconhecida")}},
  ],
});
const menu = () => h("nav", [h(RouterLink, {to: "/mantas"}, () => "Mantas")]);
createApp({render: () => [menu(), h(RouterView)]}).use(router).mount("#app");

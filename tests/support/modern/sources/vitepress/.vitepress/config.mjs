export default {
  lang: "pt",
  title: "Guia",
  themeConfig: {sidebar: [{text: "Enxertos", link: "/enxertos"}]},
  vite: {build: {assetsInlineLimit: 0}},
};

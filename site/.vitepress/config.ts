import { defineConfig } from "vitepress";
import { ISOLATED } from "../../scripts/browser.ts";

const pages = (titles: Record<string, string>): { text: string; link: string }[] =>
  Object.entries(titles).map(([link, text]) => ({ text, link }));

// The pages are the repository's own Markdown, where it lies.
export default defineConfig({
  title: "stridewise",
  description: "PyTorch's tensor indexing and scans for TypeScript",
  srcDir: "..",
  srcExclude: ["!(README|CHANGELOG|CONTRIBUTING).md", "!(docs|site)/**"],
  rewrites: { "README.md": "index.md", "site/:page(.*)": ":page" },
  head: [["link", { rel: "icon", href: "data:," }]],
  vite: { build: { target: "es2022", chunkSizeWarningLimit: 1024 }, server: { headers: ISOLATED } },
  themeConfig: {
    outline: [2, 3],
    search: { provider: "local" },
    nav: pages({ "/": "Manual", "/playground": "Playground", "/reference/": "Reference" }),
    sidebar: [
      {
        text: "Start",
        items: pages({
          "/": "Overview",
          "/playground": "Playground",
          "/docs/coming-from-pytorch": "Coming from PyTorch",
        }),
      },
      {
        text: "Operators",
        items: pages({
          "/docs/subscripts": "Subscripts",
          "/docs/scans": "Scans",
          "/docs/companions": "Companions",
          "/docs/files": "Files and other libraries",
          "/reference/": "Reference",
        }),
      },
      {
        text: "Running",
        items: pages({
          "/docs/memory": "Memory and threads",
          "/docs/browsers": "In a browser",
          "/docs/gpu": "On a GPU",
          "/docs/performance": "Performance",
        }),
      },
      {
        text: "Project",
        items: pages({
          "/docs/architecture": "Architecture",
          "/CONTRIBUTING": "Contributing",
          "/CHANGELOG": "Changelog",
        }),
      },
    ],
  },
});

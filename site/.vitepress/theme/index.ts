import type { Theme } from "vitepress";
import DefaultTheme from "vitepress/theme";
import { type Component, defineComponent, h, onMounted, ref } from "vue";
import "../../playground/style.css";

/** The library is loaded only by the page that uses it. */
function mounting(name: "mountPlayground" | "mountBenchmark"): Component {
  return defineComponent(() => {
    const root = ref<HTMLElement>();
    onMounted(async () => (await import("../../playground/view.ts"))[name](root.value as HTMLElement));
    return () => h("div", { ref: root, class: "playground" });
  });
}

export default {
  extends: DefaultTheme,
  enhanceApp({ app }) {
    app.component("Playground", mounting("mountPlayground")).component("Benchmark", mounting("mountBenchmark"));
  },
} satisfies Theme;

import { env } from "node:process";
import { defaultClientConditions, defineConfig } from "vite";

export default defineConfig({
  // Relative addresses let a proxy serve Studio under a path of its own.
  base: "./",
  resolve: { conditions: ["satay-source", ...defaultClientConditions] },
  server: { proxy: { "/v1": env.SATAY_URL ?? "http://127.0.0.1:8787" } },
  build: {
    // The first browsers with light-dark(). For older ones Vite would rewrite it, and the theme switch would not work.
    target: ["chrome123", "firefox120", "safari17.5"],
    modulePreload: false,
    license: { fileName: "studio/licenses.txt" },
    // Names without hashes are served by every node of a cluster, whichever version it runs.
    rolldownOptions: { output: { entryFileNames: "studio/app.js", assetFileNames: "studio/app[extname]" } },
  },
});

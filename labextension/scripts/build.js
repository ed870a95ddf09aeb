// Bundles each host's entry. JupyterLab's builder then makes the extension from `lib/lab.js`.
import { readFileSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import { bundleOptions } from "./bundle-options.js";

const root = resolve(dirname(fileURLToPath(import.meta.url)), "..");

/** Output file to entry point and esbuild options. */
const ENTRIES = {
  "../irviz/view/static/widget.js": { entry: "src/widget.ts", format: "esm" },
  "../irviz/view/static/page.js": { entry: "src/page/index.ts", format: "iife" },
  "lib/lab.js": {
    entry: "src/lab/index.ts",
    format: "esm",
    external: ["@jupyterlab/*", "@lumino/*"],
  },
};

/** The libraries inside every bundle, whose licences must travel with each copy. */
const licences = ["preact", "@preact/signals", "@preact/signals-core"].map(
  (name) => `/*! ${name}\n${readFileSync(resolve(root, "node_modules", name, "LICENSE"))}*/`,
);

await Promise.all(
  Object.entries(ENTRIES).map(([file, { entry, ...options }]) =>
    build({
      ...bundleOptions,
      ...options,
      footer: { js: licences.join("\n") },
      entryPoints: [resolve(root, entry)],
      outfile: resolve(root, file),
    }),
  ),
);

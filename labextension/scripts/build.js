// Bundles each entry into one self-contained file inside the Python package.
import { dirname, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import { bundleOptions } from "./bundle-options.js";

const root = resolve(dirname(fileURLToPath(import.meta.url)), "..");

/** Output name to entry point and module format. */
const ENTRIES = {
  "widget.js": { entry: "src/widget.ts", format: "esm" },
};

await Promise.all(
  Object.entries(ENTRIES).map(([name, { entry, format }]) =>
    build({
      ...bundleOptions,
      entryPoints: [resolve(root, entry)],
      outfile: resolve(root, "../irviz/view/static", name),
      format,
    }),
  ),
);

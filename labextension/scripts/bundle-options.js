import { resolve } from "node:path";
import { build } from "esbuild";

const common = { bundle: true, minify: true, target: "es2022", logLevel: "warning" };

/** `import text from "./file?bundled"` gives that script or style sheet, bundled, as a string. */
const bundledAsText = {
  name: "bundled-as-text",
  setup(bundler) {
    bundler.onResolve({ filter: /\?bundled$/ }, ({ path, resolveDir }) => ({
      path: resolve(resolveDir, path.replace(/\?bundled$/, "")),
      suffix: "?bundled",
    }));
    bundler.onLoad({ filter: /\.(ts|css)$/ }, async ({ path, suffix }) => {
      if (suffix !== "?bundled") return undefined;
      const { outputFiles } = await build({ ...common, entryPoints: [path], write: false });
      return { contents: outputFiles[0].text, loader: "text" };
    });
  },
};

export const bundleOptions = { ...common, plugins: [bundledAsText] };

// Builds src/ into internal/script/libraries/EDITION: "npm ci --ignore-scripts && npm run build" in this folder.
//
// Runs replay on these files, so a released edition never changes. To change a source or a package, raise EDITION and
// name it in a new engine version.

import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";

import { build } from "esbuild";

const EDITION = "web1";
const PARTS = [
  "base64", "clone", "console", "encoding", "events", "exception", "from-async", "idna", "multibyte", "performance",
  "random", "url",
];

const here = import.meta.dirname;
const target = join(here, "../../internal/script/libraries", EDITION);

/** What whatwg-url imports, and the sources that put off loading it until a URL needs it. */
const URL_IMPORTS = {
  "tr46": "url-hosts.js",
  "@exodus/bytes/encoding.js": "url-text.js",
  "@exodus/bytes/whatwg.js": "url-text.js",
};

/** @type {import("esbuild").Plugin} */
const adaptURL = {
  name: "url",
  setup(bundler) {
    bundler.onResolve({ filter: /^(tr46|@exodus)/ }, ({ path, importer }) =>
      importer.includes("whatwg-url") ? { path: join(here, "src", URL_IMPORTS[path]) } : undefined);
    // Node's error has a code that programs test for, and keeps the URL, which may hold a password, out of its message.
    bundler.onLoad({ filter: /whatwg-url.lib.URL-impl\.js$/ }, ({ path }) => ({
      contents: readFileSync(path, "utf8").replaceAll(/new TypeError\(`Invalid (?:base )?URL: \$\{(\w+)\}`\)/g,
        'Object.assign(new TypeError("Invalid URL"), { code: "ERR_INVALID_URL", input: $1 })'),
    }));
  },
};

const packages = new Set();
mkdirSync(target, { recursive: true });
for (const part of PARTS) {
  const { outputFiles, metafile } = await build({
    absWorkingDir: here, entryPoints: [`src/${part}.js`], bundle: true, write: false, metafile: true,
    format: "cjs", platform: "neutral", mainFields: ["module", "main"], target: "es2023",
    minifyWhitespace: true, minifySyntax: true, legalComments: "none",
    keepNames: part === "url" || part === "events", // The bundler renames their classes.
    inject: ["src/scope.js", ...(part === "url" ? ["src/url-text.js"] : [])],
    define: { "self": "undefined", "window": "undefined", "global": "undefined", "Math.random": "notRandom" },
    plugins: [adaptURL],
    banner: { js: "var library = (platform) => { const module = { exports: {} };" },
    footer: { js: "return module.exports };" },
  });
  writeFileSync(join(target, `${part}.js.gz`), gzipSync(outputFiles[0].contents, { level: 9 }));
  for (const input of Object.keys(metafile.inputs)) packages.add(/^node_modules\/(@[^/]+\/)?[^/]+/.exec(input)?.[0]);
}

packages.delete(undefined);
const notices = [...packages].sort().map((folder) => {
  const read = (/** @type {string} */ name) => readFileSync(join(here, folder, name), "utf8");
  const { name, version } = JSON.parse(read("package.json"));
  const licence = readdirSync(join(here, folder)).find((file) => /^licen[cs]e/i.test(file));
  return `== ${name} ${version}\n\n${read(licence).trim()}\n`;
});
writeFileSync(join(target, "NOTICES.txt"), notices.join("\n"));

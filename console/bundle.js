// Writes the files that the program embeds into the folder that is given. Run by scripts/console.sh.

import { createHash } from "node:crypto";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { build } from "esbuild";
import { parse } from "yaml";

const read = (path) => readFileSync(path, "utf8");
const licences = ["preact", "uplot", "@dagrejs/dagre", "@dagrejs/graphlib"].map(
  (name) => `${name}\n\n${read(`node_modules/${name}/LICENSE`)}`,
);

const { outputFiles } = await build({
  entryPoints: { console: "src/console.tsx", report: "src/report.tsx", styles: "src/styles/all.css" },
  outdir: "/",
  write: false,
  bundle: true,
  minify: true,
  target: "es2023",
  legalComments: "none",
  footer: { js: `/*\n${licences.join("\n")}*/` },
  logLevel: "warning",
});
const made = (name) => outputFiles.find((file) => file.path === `/${name}`).text;
const hash = (text) => `'sha256-${createHash("sha256").update(text).digest("base64")}'`;

// A report's policy lets its own script and styles run, and nothing be fetched.
const parts = {
  SCRIPT: made("report.js"),
  STYLES: made("styles.css"),
  SCRIPT_HASH: hash(made("report.js")),
  STYLES_HASH: hash(made("styles.css")),
  ICON: `data:image/svg+xml;base64,${btoa(read("src/icon.svg"))}`,
};
const files = {
  "index.html": read("src/index.html"),
  "icon.svg": read("src/icon.svg"),
  "console.js": made("console.js"),
  "console.css": made("styles.css"),
  "openapi.json": JSON.stringify(parse(read("openapi.yaml"))),
  "report.html": read("src/report.html").replace(/@(\w+)@/g, (mark, name) => parts[name] ?? mark),
};
const folder = process.argv[2];
mkdirSync(folder, { recursive: true });
for (const [name, text] of Object.entries(files)) writeFileSync(join(folder, name), text);

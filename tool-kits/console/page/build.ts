// Writes ../assets, or the folder that ASSETS names.

import { copyFileSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { build } from "esbuild";

const outdir = process.env.ASSETS ?? "../assets";
const { metafile } = await build({
  entryPoints: { app: "src/main.tsx", editor: "src/editor/editor.ts" },
  // The editor is most of the bytes, so it is loaded only when it is opened.
  external: ["./editor.js"],
  banner: { js: "// Built from ../page. The libraries in it are credited in licenses.txt." },
  bundle: true,
  minify: true,
  lineLimit: 500,
  format: "esm",
  target: "es2023",
  legalComments: "none",
  metafile: true,
  outdir,
});
await build({ entryPoints: { app: "src/style/index.css" }, bundle: true, minify: true, lineLimit: 500, outdir });
copyFileSync("src/index.html", `${outdir}/index.html`);

const folders = Object.keys(metafile.inputs).flatMap(
  (path) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0] ?? [],
);
const holders = new Map<string, string[]>();
for (const folder of [...new Set(folders)].sort()) {
  const file = readdirSync(folder).find((name) => /^licen[sc]e/i.test(name));
  if (!file) throw new Error(`${folder} has no licence file`);
  const licence = readFileSync(`${folder}/${file}`, "utf8").replaceAll("\r", "").trim();
  holders.set(licence, [...(holders.get(licence) ?? []), folder.split("node_modules/").at(-1)!]);
}
const sections = [...holders].map(([licence, names]) => `== ${names.join(", ")}\n\n${licence}\n`);
writeFileSync(`${outdir}/licenses.txt`, sections.join("\n"));

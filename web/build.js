// Bundles the page into the Python package. The script carries three.js's licence, so every page does too.
import { readFileSync, writeFileSync } from "node:fs";
import { buildSync } from "esbuild";

const outdir = "../src/simwright/report/view/bundle";
const licence = readFileSync("node_modules/three/LICENSE", "utf8");

buildSync({
  entryPoints: ["src/page.js", "src/page.css"],
  outdir,
  bundle: true,
  minify: true,
  target: "es2022",
  legalComments: "none",
  banner: { js: `/* Includes three.js.\n\n${licence}*/` },
});
writeFileSync(`${outdir}/LICENSE.three.txt`, licence);

// Bundles the page into the folder given. Assets are named by their content,
// so that browsers may keep them for ever.
import { readFile, rm, writeFile } from "node:fs/promises";
import { basename, join } from "node:path";
import { build } from "esbuild";

const dist = process.argv[2];
await rm(join(dist, "index.html"), { force: true });
await rm(join(dist, "assets"), { recursive: true, force: true });

const { metafile } = await build({
  entryPoints: ["src/main.tsx", "src/styles/main.css", "src/logo.svg"],
  outdir: join(dist, "assets"),
  entryNames: "[name]-[hash]",
  loader: { ".woff2": "file", ".svg": "copy" },
  define: { "process.env.NODE_ENV": '"production"' },
  target: ["chrome123", "firefox120", "safari17.5"],
  format: "esm",
  bundle: true,
  splitting: true,
  minify: true,
  metafile: true,
  legalComments: "linked",
  logLevel: "warning",
});

const outputs = Object.keys(metafile.outputs).map((path) => basename(path));
const hashed = (_, stem, extension) =>
  `assets/${outputs.find((name) => name.startsWith(`${stem}-`) && name.endsWith(extension))}`;
const html = await readFile("src/index.html", "utf8");
await writeFile(join(dist, "index.html"), html.replace(/assets\/(\w+)(\.\w+)/g, hashed));

// Writes the four files that the console serves, and notices.txt for packagers: npm run build -- DIRECTORY

import { copyFileSync, readFileSync, readdirSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { build } from "esbuild";

if (process.argv.length !== 3) {
    console.error("usage: npm run build -- DIRECTORY");
    process.exit(2);
}
const directory = resolve(process.env.INIT_CWD ?? ".", process.argv[2]);

// Not every package marks its notice in its source, so each is taken from the file that it ships.
const notices = Object.entries(JSON.parse(readFileSync("package-lock.json", "utf8")).packages)
    .filter(([path, { dev }]) => path !== "" && !dev)
    .map(([path, { version }]) => {
        const file = readdirSync(path).find((name) => name.startsWith("LICENSE"));
        return `/*! ${path.replace("node_modules/", "")} ${version}\n\n${readFileSync(join(path, file), "utf8")}*/`;
    });

await build({
    entryPoints: { console: "main.tsx" },
    outdir: directory,
    bundle: true,
    minify: true,
    charset: "utf8",
    target: ["chrome123", "firefox135", "safari18.4"],
    footer: { js: notices.join("\n") },
    logLevel: "warning",
}).catch(() => process.exit(1));

for (const file of ["index.html", "icon.svg"]) copyFileSync(file, join(directory, file));
writeFileSync(join(directory, "notices.txt"), `${notices.join("\n\n")}\n`);

// An empty project outside the checkout, with the package installed as a user's would be.
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

export const run = (command, args, cwd) => execFileSync(command, args, { cwd, encoding: "utf8", stdio: "pipe" });

export function emptyProject() {
  const folder = mkdtempSync(join(tmpdir(), "stridewise-user-"));
  const write = (name, text) => writeFileSync(join(folder, name), text);
  write("package.json", '{ "type": "module" }');
  return {
    folder,
    write,
    install: (source) => run("npm", ["install", "--prefer-offline", "--no-audit", source], folder),
    /** Packs what has been built, and returns the archive's path. */
    pack: () =>
      join(
        folder,
        run("npm", ["pack", "--silent", "--ignore-scripts", "--pack-destination", folder]).trim().split("\n").at(-1),
      ),
    remove: () => rmSync(folder, { recursive: true }),
  };
}

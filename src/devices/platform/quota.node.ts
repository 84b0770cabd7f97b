/** Node can overlook a container's limit on CPU time. */

/** Returns a file's text, or undefined if it cannot be read. */
export type FileReader = (path: string) => string | undefined;

export const readFile: FileReader = (path) => {
  try {
    return process.getBuiltinModule("node:fs").readFileSync(path, "utf8");
  } catch {
    return undefined;
  }
};

/** How many CPUs' worth of time Linux's control groups allow this process. Any group above its own may set the limit. */
export function cpuQuota(read: FileReader): number {
  let least = Infinity;
  for (const line of read("/proc/self/cgroup")?.split("\n") ?? []) {
    const [, controllers, group] = /^\d+:(|.*\bcpu\b.*?):(\/.*)$/.exec(line) ?? [];
    const names = group?.split("/").filter(Boolean) ?? [];
    for (let depth = 0; group !== undefined && depth <= names.length; depth++) {
      const folder = ["/sys/fs/cgroup", ...(controllers ? ["cpu"] : []), ...names.slice(0, depth)].join("/");
      const [time, period] = controllers
        ? [read(`${folder}/cpu.cfs_quota_us`), read(`${folder}/cpu.cfs_period_us`)]
        : (read(`${folder}/cpu.max`)?.split(" ") ?? []);
      // No limit is written as "max" or as -1.
      const cpus = Number(time) / Number(period);
      if (cpus > 0) least = Math.min(least, cpus);
    }
  }
  return least;
}

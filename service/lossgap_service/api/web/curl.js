// The command that repeats a job.

import { call, ROOT, unlessGone } from "./api.js";
import { currentKey } from "./key.js";

let fields = null;

export async function curlCommand(job, signal) {
  fields ??= (await call("GET", "openapi.json")).components.schemas.JobRequest.properties;
  const stored = await call("GET", `v1/datasets/${job.dataset}`, { signal }).catch(unlessGone);
  const file = typeof job.metadata.file === "string" ? job.metadata.file : "table.csv";
  const lines = Object.entries(job.spec)
    .map(([name, value]) => [name, JSON.stringify(value)])
    .filter(([name, json]) => json !== JSON.stringify(fields[name]?.default))
    .map(([name, json]) => `  "${name}": ${json}`);
  const words = [
    `curl ${quoted(`${ROOT}v1/jobs?wait=60`)}`,
    currentKey() && '-H "Authorization: Bearer $KEY"',
    // In curl's own quotes, a comma or a semicolon is part of the file's name.
    `-F ${stored ? `dataset=${job.dataset}` : quoted(`data=@"${file.replace(/["\\]/g, "\\$&")}"`)}`,
    "-F 'spec=<-' <<'SPEC'",
  ];
  return `${words.filter(Boolean).join(" \\\n  ")}\n{\n${lines.join(",\n")}\n}\nSPEC\n`;
}

const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;

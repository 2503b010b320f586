// JSON is laid out from its text, never parsed: JavaScript would round a 64-bit number.

import { h } from "./dom.js";

const TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"?:?|\{\}|\[\]|[{}[\],]|[^{}[\],"]+/g;
const COLOURED_CHARACTERS = 50_000;

/** `content` is `{json, clipped}`, and its text may stop short. */
export function jsonView({ json, clipped }) {
  if (json.length > COLOURED_CHARACTERS) return h("pre.json", { tabindex: 0 }, json);
  let depth = 0;
  const line = (step) => `\n${"  ".repeat((depth = Math.max(0, depth + step)))}`;
  const parts = [...json.matchAll(TOKEN)].map(([token]) => {
    if (token === "{" || token === "[") return token + line(1);
    if (token === "}" || token === "]") return line(-1) + token;
    if (token === ",") return token + line(0);
    if (!token.startsWith('"')) return h("span.literal", token);
    return token.endsWith('":') ? h("span.key", `${token} `) : h("span.string", token);
  });
  return h("pre.json", { tabindex: 0 }, parts, clipped && h("span.quiet", " … (cut short)"));
}

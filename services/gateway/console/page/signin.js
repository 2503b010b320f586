// Asks for a token.

import { h } from "./dom.js";
import { prose, trouble } from "./parts.js";
import { keep, token } from "./token.js";

export function signInPage(problem, onToken) {
  const field = h("input", {
    id: "token",
    type: "password",
    value: token(),
    required: true,
    pattern: "\\s*[!-~]+\\s*",
    autocomplete: "off",
    placeholder: "fm.…",
  });
  function onsubmit(event) {
    event.preventDefault();
    keep(field.value.trim());
    onToken();
  }
  queueMicrotask(() => field.focus());
  return h(
    "main.signin",
    h(
      "form.card.padded",
      { onsubmit },
      h("h1.brand", h("img", { src: "icon.svg", alt: "" }), "Folkmoot"),
      problem && trouble(problem),
      h("p.quiet", prose("Run `folkmoot console`, or paste a token that has the scope `audit`.")),
      h("label", { for: "token" }, "Token"),
      field,
      h("button.primary", "Sign in"),
    ),
  );
}

import { request } from "../core/api.js";
import { h } from "../core/dom.js";
import { sentence } from "../core/format.js";
import { recall, remember } from "../core/preferences.js";
import { brand } from "../parts/blocks.js";
import { checkField, field, form } from "../parts/forms.js";

let refusal = null;

export function signIn(app) {
  remember("reviewer", null); // whoever signs in next may be someone else
  if (recall("token") !== null) {
    remember("token", null);
    refusal = "Your token is no longer accepted.";
    queueMicrotask(app.reopen); // the service may have no tokens any more
  }
  const submit = async ({ secret, lasting }) => {
    const token = secret.trim();
    try {
      if (!/^[!-~]+$/.test(token)) throw new Error("that is not a token: it has characters that no token has");
      await request("GET", "v1/projects", { token });
    } catch (error) {
      refusal = sentence(error.message);
      return app.draw();
    }
    refusal = null;
    remember("token", token, { lasting });
    return app.reopen();
  };
  return h(
    "main.gate",
    brand("#/"),
    h(
      ".card",
      h("h1", "Sign in"),
      form(
        submit,
        field("Token", "secret", {
          type: "password",
          required: true,
          autofocus: true,
          autocomplete: "current-password",
        }),
        refusal && h("p.banner.bad", { role: "alert" }, refusal),
        checkField("Stay signed in on this device", "lasting", false),
        h("button.primary", "Sign in"),
      ),
    ),
    h("p.muted", "Whoever runs this service can make you one:"),
    h("pre", "crowdtally token create --role read --project NAME"),
  );
}

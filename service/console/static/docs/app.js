// The HTTP API's docs, drawn from /openapi.json.

import { request } from "../core/api.js";
import { h, render } from "../core/dom.js";
import { sentence, words } from "../core/format.js";
import { applyTheme, recall, remember } from "../core/preferences.js";
import { badge, brand, card, empty, heading } from "../parts/blocks.js";
import { field } from "../parts/forms.js";
import { operationView } from "./operation.js";
import { prose, Schemas } from "./schemas.js";

const BASICS = [
  "Routes that begin with … are under `/v1/projects/{project}`. A project’s first event creates it.",
  "Any id works in a path once it is percent-encoded, slashes included.",
  "A list answers with `next`. Pass it as `after` for the next page.",
  "Once the service has a token, send one: `Authorization: Bearer TOKEN`. A refusal is a 4XX with the reason in `detail`.",
];
const root = document.getElementById("app");

function show(specification, project) {
  const operations = Object.entries(specification.paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, operation]) => ({ ...operation, path, method: method.toUpperCase() })),
  );
  const tags = [...new Set(operations.map((operation) => operation.tags[0]))];
  const page = { schemas: new Schemas(specification.components.schemas), project, draw };
  const keepToken = ({ target }) => remember("token", target.value.trim() || null, { lasting: false });
  const token = field("Token for trying the routes, if the service has tokens", "token", {
    type: "password",
    value: recall("token"),
    oninput: keepToken,
  });
  const group = (tag) =>
    h(
      "section.stack",
      h("h2", words(tag)),
      h(
        ".card.flush",
        operations.filter((each) => each.tags[0] === tag).map((each) => operationView(each, page)),
      ),
    );

  function draw() {
    const { summary, version } = specification.info;
    const actions = [
      h("a.button", { href: "openapi.json" }, "openapi.json"),
      h("a.button.primary", { href: "./" }, "Console"),
    ];
    render(
      root,
      h(
        "main",
        brand("./"),
        heading("HTTP API", { badges: badge(version), about: summary, actions }),
        card(
          "Basics",
          {},
          h(
            "ul.basics",
            BASICS.map((text) => h("li", prose(text))),
          ),
          h(".narrow", token),
        ),
        tags.map(group),
      ),
    );
  }
  draw();
}

applyTheme();
Promise.all([request("GET", "openapi.json"), request("GET", "v1/projects").catch(() => null)]).then(
  ([specification, session]) => show(specification, session?.projects[0] ?? "plants"),
  (error) =>
    render(root, h("main", empty("warning", sentence(error.message), "Check that crowdtally is running, and reload."))),
);

// One route: what it takes, what it answers, and a form to try it.

import { h } from "../core/dom.js";
import { badge } from "../parts/blocks.js";
import { choiceField, field, fields } from "../parts/forms.js";
import { prose, tagOf } from "./schemas.js";
import { curlCommand, tryOut } from "./trial.js";

const TONES = { GET: "info", POST: "good", PUT: "gold", DELETE: "bad" };
const PROJECT_ROOT = "/v1/projects/{project}";
const opened = new Set();
const trials = new Map();

/** `page` has the `schemas`, a `project` to suggest, and `draw()`. */
export function operationView(operation, page) {
  const { operationId, method, path, description = "" } = operation;
  const [first, ...more] = description.split("\n\n");
  const ontoggle = () => {
    opened.add(operationId);
    page.draw();
  };
  const shortened = path.startsWith(`${PROJECT_ROOT}/`)
    ? [h("span.muted", "…"), path.slice(PROJECT_ROOT.length)]
    : path;
  return h(
    "details.operation",
    { key: operationId, ontoggle },
    h("summary", badge(method, TONES[method]), h("code", shortened), h("span.muted", prose(first))),
    opened.has(operationId) &&
      h(
        ".columns",
        h(
          ".stack",
          h("code", `${method} ${path}`),
          more.map((text) => h("p", prose(text))),
          reference(operation, page.schemas),
        ),
        trial(operation, page),
      ),
  );
}

const schemaOf = (part) => part?.content?.["application/json"]?.schema;

function reference({ requestBody, responses }, schemas) {
  const successes = Object.entries(responses).filter(([status]) => status.startsWith("2"));
  const answer = schemaOf(successes[0]?.[1]);
  return [
    schemaOf(requestBody) && h("div", h("h3", "Body"), schemas.table(schemaOf(requestBody))),
    h(
      "div",
      h("h3", "Answer"),
      successes.map(([status, { description, content }]) =>
        h("p", badge(status, "good"), ` ${description} `, h("span.muted", Object.keys(content ?? {}).join(", "))),
      ),
      answer && schemas.table(answer),
    ),
  ];
}

function parameterField({ name, required, description, schema }, { schemas, project }) {
  const [first] = schemas.alternatives(schema);
  const choices = first.enum ?? (first.type === "boolean" ? ["true", "false"] : null);
  const hint = description && prose(description);
  if (choices)
    return choiceField(name, name, "", [["", "(left out)"], ...choices.map((each) => [each, each])], { hint });
  return field(name, name, { required, hint, placeholder: schema.default, value: name === "project" ? project : null });
}

function bodyField(schema, schemas) {
  const objects = schemas.objects(schema);
  const example = (object) => JSON.stringify(object ? schemas.example(object) : {}, null, 2);
  const onchange = ({ target }) => (target.form.elements.body.value = example(objects[target.value]));
  return [
    objects.length > 1 &&
      choiceField(
        "Example",
        null,
        0,
        objects.map((object, index) => [index, tagOf(object)]),
        { onchange },
      ),
    h(
      "label.field",
      h("span", "Body"),
      h("textarea.code", { name: "body", rows: 7, spellcheck: "false" }, example(objects[0])),
    ),
  ];
}

function trial(operation, page) {
  const onsubmit = (event) => {
    event.preventDefault();
    const values = Object.fromEntries(new FormData(event.target));
    const command = curlCommand(operation, values);
    if (operation.method === "DELETE" && !confirm(`This really deletes. Send it?\n\n${command}`)) return;
    tryOut(operation, values, (answer) => {
      trials.set(operation.operationId, { command, ...answer });
      page.draw();
    });
  };
  const last = trials.get(operation.operationId);
  const body = schemaOf(operation.requestBody);
  return h(
    "form",
    { onsubmit },
    h("h3", "Try it on this service"),
    fields(
      (operation.parameters ?? []).filter((each) => each.in !== "header").map((each) => parameterField(each, page)),
    ),
    body && bodyField(body, page.schemas),
    h("button.primary", "Send"),
    last && [
      h("pre", last.command),
      h(
        "p",
        { role: "status" },
        badge(last.status || "No answer", last.status >= 200 && last.status < 300 ? "good" : "bad"),
      ),
      last.text && h("pre.answer", { tabindex: 0 }, last.text),
    ],
  );
}

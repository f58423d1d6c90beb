// Forms. A field shows the service's value until someone edits it.

import { h } from "../core/dom.js";

function valueOf(control) {
  if (control.type === "checkbox") return control.checked;
  if (control.type === "number") return control.value === "" ? null : control.valueAsNumber;
  if (control.type === "textarea") return control.value.split("\n").map((line) => line.trim()).filter(Boolean);
  return control.value;
}

/**
 * `submit(values, object)` gets the fields by name. If it returns true, they go back to showing the service's values.
 * `object(name, message)` says at a field what is wrong with it, and returns false.
 */
export function form(submit, ...content) {
  const onsubmit = async (event) => {
    event.preventDefault();
    const element = event.target;
    const named = [...element.elements].filter((control) => control.name);
    const object = (name, message) => {
      element.elements[name].setCustomValidity(message);
      element.elements[name].reportValidity();
      return false;
    };
    const values = Object.fromEntries(named.map((control) => [control.name, valueOf(control)]));
    if (await submit(values, object)) element.reset();
  };
  const oninput = ({ currentTarget }) => [...currentTarget.elements].forEach((each) => each.setCustomValidity(""));
  return h("form", { onsubmit, oninput }, content);
}

const labelled = (title, control, hint) => h("label.field", h("span", title), control, hint && h("small.muted", hint));

export function field(title, name, { hint, ...attributes } = {}) {
  return labelled(title, h("input", { name, autocomplete: "off", maxlength: 1024, ...attributes }), hint);
}

export const numberField = (title, name, value, attributes) =>
  field(title, name, { type: "number", value, ...attributes });

export const linesField = (title, name, lines, hint) =>
  labelled(title, h("textarea", { name, rows: 3 }, lines.join("\n")), hint);

/** `choices` are pairs of a value and its title. */
export function choiceField(title, name, chosen, choices, { hint, ...attributes } = {}) {
  const option = ([value, text]) => h("option", { key: value, value, selected: value === chosen }, text);
  return labelled(title, h("select", { name, ...attributes }, choices.map(option)), hint);
}

export function checkField(title, name, checked, attributes) {
  return h("label.check", h("input", { type: "checkbox", name, checked, ...attributes }), title);
}

/** A field with its button beside it. */
export const inline = (...content) => h(".inline", content);
export const fields = (...content) => h(".fields", content);
export const button = (title, onclick, tone) => h("button", { type: "button", class: tone, onclick }, title);

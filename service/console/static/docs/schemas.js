// JSON Schemas, as field tables and as examples.

import { h } from "../core/dom.js";

const SAMPLES = { item: "photo-1", annotator: "a1", label: "oak", reviewer: "r1", a: "sighting-1", b: "sighting-2" };

/** Text in which `backticks` mark code. */
export const prose = (text = "") => text.split("`").map((part, index) => (index % 2 ? h("code", part) : part));

export class Schemas {
  constructor(components) {
    this.components = components;
  }

  resolve(schema) {
    return schema.$ref ? this.components[schema.$ref.split("/").at(-1)] : schema;
  }

  /** The alternatives of a union, however nested, or the schema alone. */
  alternatives(schema) {
    return (schema.anyOf ?? schema.oneOf)?.flatMap((each) => this.alternatives(each)) ?? [schema];
  }

  /** The objects that a schema is, or is an array of. */
  objects(schema) {
    const inside = (each) => (each.items ? this.objects(each.items) : each.properties ? [each] : []);
    return [
      ...new Set(
        this.alternatives(schema)
          .map((each) => this.resolve(each))
          .flatMap(inside),
      ),
    ];
  }

  typeName(schema) {
    const one = (each) => {
      if (each.$ref) return this.resolve(each).title;
      if (each.enum) return each.enum.map((value) => JSON.stringify(value)).join(" | ");
      if (each.prefixItems) return `[${each.prefixItems.map((part) => this.typeName(part)).join(", ")}]`;
      if (each.items) return `array of ${this.typeName(each.items)}`;
      return each.format ?? each.type ?? "any";
    };
    return [...new Set(this.alternatives(schema).map(one))].join(" | ");
  }

  /** The least that an object needs. */
  example(object) {
    const value = (name) => {
      const schema = this.resolve(this.alternatives(object.properties[name])[0]);
      const byType = { string: name, integer: 0, number: 0, boolean: false, array: [], object: {} };
      return schema.enum?.[0] ?? SAMPLES[name] ?? byType[schema.type] ?? null;
    };
    return Object.fromEntries((object.required ?? []).map((name) => [name, value(name)]));
  }

  /** Every field, the required first. Those that are objects open. */
  table(schema, around = []) {
    const objects = this.objects(schema).filter((object) => !around.includes(object));
    if (objects.length === 1) return this.#fields(objects[0], around);
    return objects.map((object) =>
      h(
        "details",
        h("summary", h("code", tagOf(object)), " ", h("span.muted", prose(object.description))),
        this.#fields(object, around),
      ),
    );
  }

  #fields(object, around) {
    const required = (name) => object.required?.includes(name) ?? false;
    const row = ([name, schema]) =>
      h(
        "li",
        h("code.name", name),
        h("span.muted", this.typeName(schema), !required(name) && " · optional"),
        this.objects(schema).length > 0 &&
          h("details", h("summary.muted", "Its fields"), this.table(schema, [...around, object])),
      );
    const rows = Object.entries(object.properties).sort(([a], [b]) => required(b) - required(a));
    return h(".schema", h("ul", rows.map(row)));
  }
}

export const tagOf = (object) => object.properties.type?.enum?.[0] ?? object.title;

// Curators' merges and moves, each with Undo.

import { h } from "../core/dom.js";
import { counted, individualName } from "../core/format.js";
import { given } from "./blocks.js";
import { button } from "./forms.js";
import { table } from "./lists.js";

/** Send a curator's event with the present time, which the list of changes shows. */
export const curate = (visit, event, success) => visit.send({ ...event, time: new Date().toISOString() }, success);

export function curationTable(visit, curations) {
  const link = (individual, name) =>
    h("a", { href: visit.to("individuals", individual) }, given(individualName({ individual, name })));
  const what = ({ kind, annotations, size, sources, source_names: names, to, to_name: name }) => {
    const from = sources.map((source, index) => [index > 0 && ", ", link(source, names[index])]);
    const moved = size === 1 ? given(annotations[0]) : counted(size, "annotation");
    return kind === "merge"
      ? ["Merged ", from, " into ", link(to, name)]
      : ["Moved ", moved, " from ", from, " to ", link(to, name)];
  };
  const undo = ({ curation }) =>
    button("Undo", () => visit.send({ type: "undo_curation", curation }, "The change is undone."));
  return table(curations, ({ curation }) => curation, [
    { title: "Change", cell: (curation) => h("span.change", what(curation)) },
    { title: "When", kind: "wide", cell: ({ time }) => time !== null && new Date(time / 1000).toLocaleString() },
    ...(visit.may("admin") ? [{ title: "Action", kind: "number", cell: undo }] : []),
  ]);
}

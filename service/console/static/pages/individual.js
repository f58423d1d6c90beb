import { h } from "../core/dom.js";
import { counted, individualName } from "../core/format.js";
import { card, given, heading } from "../parts/blocks.js";
import { field, form, inline } from "../parts/forms.js";
import { individualBadge } from "../parts/identification.js";
import { individualGraph } from "../parts/individual-graph.js";
import { gallery } from "../parts/pictures.js";

export function individualPage(visit) {
  return {
    load: () => visit.api.get(`/individuals/${encodeURIComponent(visit.id)}/graph`),
    view(graph) {
      const view = graph.individual;
      const exemplars = graph.annotations.filter(({ annotation }) => view.exemplars.includes(annotation));
      const entry = ({ annotation, image, species, viewpoint }) => ({
        id: annotation,
        image,
        note: [species, viewpoint].filter(Boolean).join(", "),
      });
      const absorbed = view.individual !== visit.id && [" Individual ", given(visit.id), " was merged into it."];
      return [
        heading(given(individualName(view)), {
          back: [visit.to("individuals"), "Individuals"],
          badges: individualBadge(view),
          about: [`${counted(view.members.length, "annotation")}.`, absorbed],
          actions: visit.may("admin") && naming(visit, view),
        }),
        card(
          "Exemplars",
          { about: "The annotations that stand for it when new ones are matched." },
          gallery(exemplars.map(entry), "landscape"),
        ),
        individualGraph(visit, graph),
      ];
    },
  };
}

function naming(visit, { individual, name }) {
  const submit = ({ called }) =>
    visit.send({ type: "name_individual", individual, name: called.trim() || null }, "The name is saved.");
  return form(submit, inline(field("Name", "called", { value: name }), h("button", "Save")));
}

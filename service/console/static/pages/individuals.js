import { ifAny } from "../core/api.js";
import { h } from "../core/dom.js";
import { empty, heading } from "../parts/blocks.js";
import { individualGallery } from "../parts/identification.js";
import { exportButton, nothingFound, PAGE_SIZE, pager, searchBox, tabs, toolbar } from "../parts/lists.js";

const ANNOTATIONS_SEARCHED = 8;

export function individualsPage(visit) {
  const { api } = visit;

  /** Those whose name begins so, then the one of that id, and those with an annotation whose id begins so. */
  async function search(text, after) {
    const named = await api.get("/individuals", { search: text, after, limit: PAGE_SIZE });
    if (after) return named;
    const [{ annotations }, exact] = await Promise.all([
      api.get("/annotations", { search: text, limit: ANNOTATIONS_SEARCHED }),
      /^\.\.?$/.test(text) ? null : ifAny(api.member("individuals", text)),
    ]);
    const byId = [
      exact,
      ...(await api.members(
        "individuals",
        annotations.map((each) => each.individual),
      )),
    ].filter(Boolean);
    const covers = await api.members(
      "annotations",
      byId.map((view) => view.members[0]),
    );
    const pictured = byId.map((view) => ({
      ...view,
      image: covers.find((each) => each.annotation === view.members[0])?.image,
    }));
    return {
      ...named,
      individuals: [...new Map([...named.individuals, ...pictured].map((view) => [view.individual, view])).values()],
    };
  }

  function none({ search: text, order }) {
    if (text) return nothingFound(visit, "name or annotation");
    if (order) return empty("individuals", "None has a name yet", "Open an individual to name it.");
    return empty(
      "individuals",
      "No individuals yet",
      "Send “annotation” events. Each begins as an individual of its own.",
    );
  }

  return {
    load() {
      const { search: text, order, after } = visit.query;
      return text ? search(text, after) : api.get("/individuals", { order, after, limit: PAGE_SIZE });
    },
    view: ({ individuals, next }) => [
      heading("Individuals", {
        about: "Annotations that the reviews show to be one animal.",
        actions: exportButton(visit, "individuals.csv"),
      }),
      toolbar(
        tabs(visit, "order", { "": "Largest first", name: "Named" }),
        searchBox(visit, "Find a name or annotation"),
      ),
      h(".card", individuals.length ? individualGallery(visit, individuals) : none(visit.query)),
      pager(visit, next),
    ],
  };
}

import { h } from "../core/dom.js";
import { className, count, counted, percent } from "../core/format.js";
import { badge, card, empty, given, heading } from "../parts/blocks.js";
import { labelBars, meter } from "../parts/charts.js";
import { classAnswers, otherClasses } from "../parts/class-answers.js";
import { itemGallery, questionBadge } from "../parts/item-marks.js";
import { nothingFound, PAGE_SIZE, pager, rowLink, searchBox, table, toolbar } from "../parts/lists.js";

const LARGEST_PAGE = 1000;

export function classesPage(visit) {
  const confusions = (view) =>
    view.signature
      .filter((each) => each.label !== view.label && each.probability >= 0.005)
      .slice(0, 2)
      .map((each, index) => [index > 0 && ", ", given(each.label), ` ${percent(each.probability)}`]);
  const columns = [
    {
      title: "Class",
      cell: (view) =>
        h(".row", rowLink(visit.to("classes", view.class_id), className(view)), questionBadge(view), view.novel && badge("New", "warning")),
    },
    { title: "Items", kind: "number", cell: (view) => count(view.items) },
    { title: "Share", cell: (view) => meter(view.share) },
    { title: "Often taken for", kind: "wide", cell: (view) => h("span.muted", confusions(view)) },
  ];

  /** The API lists classes only by size, so a search walks them until it has a page. */
  async function search(text, after) {
    const found = { classes: [], next: after };
    do {
      const { classes, next } = await visit.api.get("/classes", { after: found.next, limit: LARGEST_PAGE });
      found.classes.push(...classes.filter((view) => className(view).toLowerCase().startsWith(text.toLowerCase())));
      found.next = next;
    } while (found.next && found.classes.length < PAGE_SIZE);
    return found;
  }

  const none = () =>
    visit.query.search
      ? nothingFound(visit, "class’s name")
      : empty("classes", "No classes yet", "A label opens a class once it has won some items. Send more votes.");
  return {
    load() {
      const { search: text, after } = visit.query;
      return text ? search(text, after) : visit.api.get("/classes", { after, limit: PAGE_SIZE });
    },
    view: ({ classes, next }) => [
      heading("Classes", { about: "The kinds of thing that the votes show, the largest first." }),
      toolbar(searchBox(visit, "Find a class")),
      h(".card.flush", classes.length ? table(classes, (view) => view.class_id, columns) : none()),
      pager(visit, next),
    ],
  };
}

export function classPage(visit) {
  let examples;
  const afterMerge = (into) => (location.hash = visit.to("classes", into));
  return {
    async load() {
      const [view, { classes }] = await Promise.all([
        visit.api.member("classes", visit.id),
        visit.api.get("/classes", { limit: 200 }),
      ]);
      if (!examples?.length) examples = await visit.api.members("items", view.examples.slice(0, 12));
      return { view, others: otherClasses(classes, view) };
    },
    view: ({ view, others }) => [
      heading(given(className(view)), {
        back: [visit.backTo("classes"), "Classes"],
        badges: [questionBadge(view), view.novel && badge("New", "warning")],
        about: `${counted(view.items, "item")}, ${percent(view.share)} of ${view.question ? "its question" : "the project"}.`,
      }),
      card("Recent items", { link: [visit.to("items", null, { class_id: view.class_id }), "All its items"] }, itemGallery(visit, examples)),
      h(
        ".columns",
        card("Vote signature", { about: "How the crowd votes on its items." }, labelBars(view.signature)),
        card("Correct it", {}, classAnswers(visit, view, others, { afterMerge })),
      ),
    ],
  };
}

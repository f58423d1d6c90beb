import { h } from "../core/dom.js";
import { alertList } from "../parts/alert-texts.js";
import { empty, heading } from "../parts/blocks.js";
import { PAGE_SIZE, pager } from "../parts/lists.js";

export function alertsPage(visit) {
  const none = empty(
    "check",
    "No alerts",
    "Nothing needs you now. One appears here when a new class turns up, or reviews contradict each other.",
  );
  return {
    load: () => visit.api.get("/alerts", { after: visit.query.after, limit: PAGE_SIZE }),
    view: ({ alerts, next }) => [
      heading("Alerts", { about: "New classes, and reviews that contradict each other." }),
      h(".card.flush", alerts.length ? alertList(visit, alerts) : none),
      pager(visit, next),
    ],
  };
}

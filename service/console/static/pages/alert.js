// One alert: why it was raised, and the operator's answer.

import { ifAny } from "../core/api.js";
import { h } from "../core/dom.js";
import { alertBadge, alertSummary, alertTitle } from "../parts/alert-texts.js";
import { empty, heading } from "../parts/blocks.js";
import { individualGraph } from "../parts/individual-graph.js";
import { novelClass, readNovelClass } from "./novel-class.js";

export function alertPage(visit) {
  const { api } = visit;

  async function readInconsistency(alert) {
    const graphs = alert.individuals.map((id) => ifAny(api.get(`/individuals/${encodeURIComponent(id)}/graph`)));
    return { alert, graphs: (await Promise.all(graphs)).filter(Boolean) };
  }

  return {
    async load() {
      // An inconsistency is listed only while it stands.
      const reading = api.member("alerts", visit.id);
      const alert = await (visit.data?.graphs ? ifAny(reading) : reading);
      if (alert === null) return { alert: { ...visit.data.alert, status: "resolved" }, graphs: [] };
      return alert.type === "inconsistency" ? readInconsistency(alert) : readNovelClass(api, alert);
    },
    view(data) {
      const signature = data.current?.signature.length ? data.current.signature : data.alert.signature;
      const alert = { ...data.alert, signature };
      return [
        heading(alertTitle(alert), {
          back: [visit.to("alerts"), "Alerts"],
          badges: alertBadge(alert),
          about: alertSummary(alert),
        }),
        data.graphs ? inconsistency(visit, data) : novelClass(visit, { ...data, alert }),
      ];
    },
  };
}

function inconsistency(visit, { alert, graphs }) {
  if (alert.status === "resolved")
    return h(".card", empty("check", "The reviews agree again", "Nothing more needs doing."));
  return [
    h(
      "p.banner.info",
      "The suspect pairs are at the head of the review queue. An admin’s authoritative review settles one at once.",
    ),
    graphs.map((graph) => individualGraph(visit, graph, { suspects: alert.suspects, linked: true })),
  ];
}

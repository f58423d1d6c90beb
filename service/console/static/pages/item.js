// One item: its posterior, what each vote contributed, and its gold label.

import { h } from "../core/dom.js";
import { className, count, counted, percent } from "../core/format.js";
import { card, empty, facts, given, heading, needsRole } from "../parts/blocks.js";
import { balance, bars } from "../parts/charts.js";
import { button, field, form, inline } from "../parts/forms.js";
import { answerOf, itemBadges } from "../parts/item-marks.js";
import { meantLabel } from "../parts/labels.js";
import { rowLink, table } from "../parts/lists.js";
import { picture } from "../parts/pictures.js";

const RETIRED_BECAUSE = {
  confidence: "It is confident enough",
  max_votes: "It had the most votes allowed",
  expert: "An expert voted",
};

export function itemPage(visit) {
  let labels;
  return {
    async load() {
      labels ??= (await visit.api.get("/classes", { limit: 200 })).classes.map((each) => each.label).filter(Boolean);
      return visit.api.member("items", visit.id);
    },
    view(item) {
      const about = verdict(item);
      return [
        heading(given(item.item), { back: [visit.backTo("items"), "Items"], badges: itemBadges(item), about }),
        h(
          ".columns.uneven",
          h(
            ".stack",
            item.image && picture(item.image, "The item", "large"),
            card("Gold label", {}, gold(visit, item, labels)),
            details(item),
          ),
          h(".stack", item.label !== null && posterior(visit, item), votes(visit, item)),
        ),
      ];
    },
  };
}

function verdict(item) {
  if (item.label === null) return "No votes yet.";
  const { name, confidence } = answerOf(item);
  return [given(name), `, with ${percent(confidence)} confidence from ${counted(item.votes, "vote")}.`];
}

function gold(visit, { item, label, gold: isGold }, labels) {
  if (!visit.may("admin")) return needsRole("admin", "set an item’s true label");
  const set = async ({ label }) =>
    (await meantLabel(visit, label)) && visit.send({ type: "gold", item, label: label.trim() }, "The gold label is set.");
  const remove = () => visit.send({ type: "gold", item, label: null }, "The gold label is removed.");
  return form(
    set,
    inline(
      field("True label", "label", { required: true, list: "labels", value: isGold ? label : null }),
      h("button.primary", "Set gold"),
    ),
    h(
      "datalist",
      { id: "labels" },
      [...new Set(labels)].map((value) => h("option", { value })),
    ),
    isGold && button("Remove gold", remove),
  );
}

function details({ retired_reason, metadata }) {
  const shown = Object.entries(metadata ?? {}).map(([name, value]) => [
    given(name),
    given(typeof value === "string" ? value : JSON.stringify(value)),
  ]);
  if (retired_reason) shown.unshift(["Retired because", RETIRED_BECAUSE[retired_reason] ?? retired_reason]);
  return shown.length > 0 && card("Details", {}, facts(...shown));
}

const total = (shares) => shares.reduce((sum, share) => sum + share, 0);
const unnamedShare = (item) => total(item.classes.map((each) => (each.label === null ? each.probability : 0)));

/** Only the likeliest are listed, so a last bar has what they leave, and the bars add up to 100%. */
function withRest(rows, name) {
  const rest = 1 - total(rows.map((row) => row.share));
  return rest < 0.0005 ? rows : [...rows, { key: "", name, share: rest, tone: "rest" }];
}

function posterior(visit, item) {
  const labels = item.alternatives.map(({ label, probability }) => ({ name: label, share: probability }));
  const classes = item.classes.map((each) => ({
    key: each.class_id,
    name: className(each),
    share: each.probability,
    tone: "info",
    href: visit.to("classes", each.class_id),
  }));
  return card(
    "Posterior",
    {},
    h("h3", "By label"),
    bars(withRest(labels, unnamedShare(item) > 0.01 ? "Any other, or no name yet" : "Any other label")),
    h("h3", "By class"),
    bars(withRest([...classes, { name: "No known class", share: item.unexplained, tone: "warning" }], "Any other class")),
  );
}

function votes(visit, { contributions, votes: total }) {
  if (!contributions.length)
    return card("Votes", {}, empty("annotators", "No votes yet", "They appear here as they arrive."));
  const largest = Math.max(1, ...contributions.map(({ weight }) => Math.abs(weight)));
  const some = contributions.length < total ? ` ${count(contributions.length)} of ${count(total)} are shown.` : "";
  return card(
    "What each vote contributed",
    { about: `In log odds, for or against the best class.${some}` },
    table(
      contributions.toSorted((a, b) => b.weight - a.weight),
      (vote) => JSON.stringify([vote.annotator, vote.label]),
      [
        { title: "Annotator", cell: (vote) => rowLink(visit.to("annotators", vote.annotator), vote.annotator) },
        { title: "Voted", cell: (vote) => given(vote.label) },
        {
          title: "Weight",
          cell: (vote) => (vote.weight === null ? h("span.muted", "Not scored") : balance(vote.weight, largest)),
        },
      ],
    ),
  );
}

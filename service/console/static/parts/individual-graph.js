// An individual's decision graph, drawn and as a table.

import { h } from "../core/dom.js";
import { count, individualName } from "../core/format.js";
import { badge, card, empty, given } from "./blocks.js";
import { balance } from "./charts.js";
import { pairKey, stateBadge, stateTitle } from "./identification.js";
import { table } from "./lists.js";
import { imageAddress } from "./pictures.js";

const DRAWN_MEMBERS = 24;
const DRAWN_OUTSIDERS = 12;
const LISTED_PAIRS = 60;
const BASES = { matcher: "Decided automatically", catalogue: "From the catalogue", curator: "Set by a curator" };
const [INNER, OUTER] = [140, 222];

/** `graph` is the API's. On the page of an `alert`, the card is named for the individual and leads to it. */
export function individualGraph(visit, graph, { suspects = [], alert = null } = {}) {
  const { individual } = graph;
  const linked = alert !== null;
  const from = linked ? { alert } : { individual: individual.individual };
  const members = new Set(individual.members);
  const suspected = new Set([...suspects, ...individual.suspects].map((pair) => pairKey(...pair)));
  const pairs = graph.pairs
    .map((pair) => ({
      ...pair,
      suspect: suspected.has(pairKey(pair.a, pair.b)),
      inside: members.has(pair.a) && members.has(pair.b),
    }))
    .sort((a, b) => b.suspect - a.suspect || b.inside - a.inside);
  const title = linked ? given(individualName(individual)) : "Decision graph";
  if (!pairs.length)
    return card(title, {}, empty("individuals", "No decided pairs", "Reviews of its annotations will appear here."));
  const some = members.size > DRAWN_MEMBERS ? ` ${DRAWN_MEMBERS} of ${count(members.size)} are drawn.` : "";
  const about = `Its annotations are in the middle, and those of other individuals outside.${some}`;
  const listed = pairs.length > LISTED_PAIRS && `The first ${LISTED_PAIRS} of ${count(pairs.length)}, suspects first.`;
  return h(
    ".columns",
    card(
      title,
      { about, link: linked && [visit.to("individuals", individual.individual), "Open"] },
      drawing(visit, graph, pairs, members),
      legend(),
    ),
    card("Pairs", { about: listed }, pairTable(visit, pairs.slice(0, LISTED_PAIRS), from)),
  );
}

/** Members go round in the order of a walk along their matches, so that most edges are short. */
function ringOrder(shown, pairs) {
  const order = new Set();
  const walk = (id) => {
    if (order.has(id) || !shown.includes(id)) return;
    order.add(id);
    for (const { a, b, state } of pairs) if (state === "match" && (a === id || b === id)) walk(a === id ? b : a);
  };
  shown.toSorted().forEach(walk);
  return [...order];
}

function layout(pairs, members) {
  const ends = [...new Set([...pairs.flatMap(({ a, b }) => [a, b]), ...members])];
  const ring = ringOrder(ends.filter((id) => members.has(id)).slice(0, DRAWN_MEMBERS), pairs);
  const partner = (id) =>
    ring.findIndex((member) => pairs.some(({ a, b }) => (a === id && b === member) || (a === member && b === id)));
  const outsiders = ends
    .filter((id) => !members.has(id))
    .slice(0, DRAWN_OUTSIDERS)
    .map((id) => ({ id, near: partner(id) }));
  const at = (turn, radius) => ({
    x: radius * Math.sin(2 * Math.PI * turn),
    y: -radius * Math.cos(2 * Math.PI * turn),
  });
  const size = Math.min(40, (2.3 * INNER) / ring.length);
  const places = new Map(
    ring.map((id, index) => [id, { ...at(index / ring.length, ring.length > 1 ? INNER : 0), size }]),
  );
  // An outsider faces a gap in the ring, or its edge to the far side would run under the nearest member.
  const gap = ring.length > 1 ? 0.5 : 0;
  for (const { id, near } of outsiders.filter((each) => each.near >= 0)) {
    const fellows = outsiders.filter((each) => each.near === near).map((each) => each.id);
    const spread = (fellows.indexOf(id) - (fellows.length - 1) / 2) * Math.min(0.05, 1 / ring.length / fellows.length);
    places.set(id, { ...at((near + gap) / ring.length + spread, OUTER), size: 16 });
  }
  return places;
}

function drawing(visit, { annotations }, pairs, members) {
  const places = layout(pairs, members);
  const edge = ({ a, b, state, suspect }) => {
    const [from, to] = [places.get(a), places.get(b)];
    const ends = { x1: from.x, y1: from.y, x2: to.x, y2: to.y };
    const flag = h(
      "g.flag",
      { transform: `translate(${(from.x + to.x) / 2} ${(from.y + to.y) / 2})` },
      h("circle", { r: 10 }),
      h("text", "!"),
    );
    const title = h("title", `${a} and ${b}: ${stateTitle(state)}${suspect ? ", suspect" : ""}`);
    return h(
      "g",
      { key: pairKey(a, b) },
      title,
      suspect && h("line.suspect", ends),
      h("line", { class: state, ...ends }),
      suspect && flag,
    );
  };
  const node = ({ annotation, individual, image }) => {
    const { x, y, size } = places.get(annotation);
    const [href, inside] = [imageAddress(image ?? ""), members.has(annotation)];
    const box = { x: -size, y: -size, width: 2 * size, height: 2 * size };
    return h(
      inside ? "g.node" : "a.node.outsider",
      { key: annotation, transform: `translate(${x} ${y})`, href: inside ? null : visit.to("individuals", individual) },
      h("title", annotation),
      h("circle", { r: size + 2 }),
      h("text", annotation.slice(inside ? -6 : -3)),
      href && h("image", { href, ...box, preserveAspectRatio: "xMidYMid slice" }),
    );
  };
  const drawn = pairs.filter(({ a, b }) => places.has(a) && places.has(b)).reverse();
  return h(
    "svg.graph",
    {
      viewBox: "-245 -245 490 490",
      role: "group",
      "aria-label": "The decision graph. The table of pairs says the same.",
    },
    drawn.map(edge),
    annotations.filter(({ annotation }) => places.has(annotation)).map(node),
  );
}

function legend() {
  const entry = (kind, title) =>
    h("li", h("svg.graph", { viewBox: "0 -6 28 12", "aria-hidden": true }, h("line", { class: kind, x2: 28 })), title);
  return h(
    "ul.edge-legend",
    ["match", "no_match", "incomparable", "doubt"].map((state) => entry(state, stateTitle(state))),
    entry("suspect", "Suspect"),
  );
}

function pairTable(visit, pairs, from) {
  const largest = Math.max(1, ...pairs.map((pair) => (pair.authoritative ? 0 : Math.abs(pair.evidence))));
  const who = ({ reviews, basis }) => {
    const standing = reviews.filter((review) => !review.replaced);
    const answers = standing.map((review, index) => [
      index > 0 && ", ",
      given(review.reviewer),
      `: ${stateTitle(review.decision).toLowerCase()}`,
    ]);
    return h("p.muted", BASES[basis], BASES[basis] && answers.length > 0 && "; ", answers);
  };
  const names = ({ a, b }) =>
    h("a.row-link", { href: visit.to("review", null, { a, b, ...from }) }, h("span", h("div", given(a)), h("div", given(b))));
  return table(pairs, ({ a, b }) => pairKey(a, b), [
    { title: "Pair", kind: "names", cell: (pair) => [names(pair), who(pair)] },
    {
      title: "State",
      cell: (pair) =>
        h(
          ".row",
          stateBadge(pair.state),
          pair.suspect && badge("Suspect", "warning"),
          pair.authoritative && pair.basis === "reviews" && badge("Authoritative", "gold"),
        ),
    },
    { title: "Evidence", kind: "wide", cell: (pair) => !pair.authoritative && balance(pair.evidence, largest) },
  ]);
}

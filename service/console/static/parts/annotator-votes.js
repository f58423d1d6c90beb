// An annotator's votes, beside the present answers.

import { h } from "../core/dom.js";
import { percent } from "../core/format.js";
import { badge, card, given } from "./blocks.js";
import { pager, rowLink, table } from "./lists.js";
import { picture } from "./pictures.js";

const SHOWN = 15;

/** A browser cannot ask for a path with the id "." or "..", so those two go without the list. */
export function readVotes({ api, id, query }) {
  if (id === "." || id === "..") return { votes: [], next: null };
  return api.get(`/annotators/${encodeURIComponent(id)}/votes`, { after: query.after, limit: SHOWN });
}

export function votesCard(visit, { votes, next }) {
  if (!votes.length && !next && !visit.query.after) return null;
  const columns = [
    {
      title: "Item",
      cell: (vote) => rowLink(visit.to("items", vote.item), vote.item, vote.image && picture(vote.image, "", "small")),
    },
    {
      title: "Voted",
      cell: (vote) => h(".row", given(vote.label || "None"), vote.training && badge("Training", "info")),
    },
    {
      title: "The answer now",
      cell: (vote) =>
        vote.answer !== null &&
        h(
          ".row",
          given(vote.answer || "None"),
          h("span.muted", percent(vote.confidence)),
          !vote.agrees && badge("Differs", "warning"),
        ),
    },
  ];
  return [
    card(
      "Votes",
      { about: "The newest first." },
      table(votes, (vote) => vote.item, columns),
    ),
    pager(visit, next),
  ];
}

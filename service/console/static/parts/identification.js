// The words and marks of identification.

import { counted, individualName } from "../core/format.js";
import { badge } from "./blocks.js";
import { gallery } from "./pictures.js";

export const DECISIONS = {
  match: { title: "Match", tone: "good", icon: "check", key: "m" },
  no_match: { title: "No match", tone: "bad", icon: "close", key: "n" },
  incomparable: { title: "Incomparable", tone: "", icon: "incomparable", key: "i" },
};

export const pairKey = (a, b) => JSON.stringify([a, b].sort());

export const stateTitle = (state) => DECISIONS[state]?.title ?? "In doubt";

export const stateBadge = (state) => badge(stateTitle(state), DECISIONS[state]?.tone ?? "info");

export function individualBadge({ inconsistent, confirmed }) {
  if (inconsistent) return badge("Inconsistent", "warning");
  return confirmed ? badge("Confirmed", "good") : badge("Provisional");
}

export function individualGallery(visit, individuals) {
  const entry = (view) => ({
    id: view.individual,
    image: view.image,
    href: visit.to("individuals", view.individual),
    title: individualName(view),
    note: [counted(view.members.length, "annotation"), individualBadge(view)],
  });
  return gallery(individuals.map(entry), "landscape");
}

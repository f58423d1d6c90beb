// An item's state, and items as a gallery.

import { percent } from "../core/format.js";
import { badge, empty } from "./blocks.js";
import { gallery } from "./pictures.js";

function stateBadge(item) {
  if (item.gold) return badge("Gold", "gold");
  if (item.escalated) return badge("Escalated", "warning");
  return item.retired ? badge("Retired", "good") : badge("Open");
}

export const itemBadges = (item) => [
  stateBadge(item),
  item.tied && badge("Tied", "info"),
  item.novel && badge("New class", "warning"),
];

export const confidenceTone = ({ confidence }) => (confidence < 0.7 ? "warning" : "");

export function itemGallery(visit, items) {
  if (!items.length) return empty("items", "No examples", "Its items have moved to other classes, or were deleted.");
  const note = (item) => (item.label === null ? "No votes" : `${item.label}, ${percent(item.confidence)}`);
  return gallery(
    items.map((item) => ({ id: item.item, image: item.image, href: visit.to("items", item.item), note: note(item) })),
  );
}

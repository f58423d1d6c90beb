// An item's state, and items as a gallery.

import { className, percent } from "../core/format.js";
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

/** Its best class, if that has no label. The item's own label is then only the best of the known ones. */
export const unnamedClass = (item) =>
  item.classes.find((each) => each.class_id === item.class_id && each.label === null);

function note(item) {
  const unnamed = unnamedClass(item);
  if (unnamed) return className(unnamed);
  return item.label === null ? "No votes" : `${item.label}, ${percent(item.confidence)}`;
}

export function itemGallery(visit, items) {
  if (!items.length) return empty("items", "No examples", "Its items have moved to other classes, or were deleted.");
  return gallery(
    items.map((item) => ({ id: item.item, image: item.image, href: visit.to("items", item.item), note: note(item) })),
  );
}

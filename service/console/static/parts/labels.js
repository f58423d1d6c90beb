// Labels that a curator types: whether the project knows them, and asking before one starts or joins another.

import { ifAny } from "../core/api.js";

const CLASSES_READ = 1000;

/** A label without its case and spacing, as the model compares them unless `fold_labels` is off. */
const folded = (visit, label) =>
  visit.status.consensus.settings.fold_labels
    ? label.normalize("NFKC").toLowerCase().trim().replace(/\s+/g, " ")
    : label;

export const sameLabel = (visit, first, second) => folded(visit, first) === folded(visit, second);

/** The project's own spelling of a label, or undefined if it does not know it. */
export async function knownLabel(visit, label) {
  const { classes } = await visit.api.get("/classes", { limit: CLASSES_READ });
  const known = classes.flatMap((each) => [each.label, ...each.signature.map((share) => share.label)]);
  const { settings, taxa } = visit.status.consensus;
  const found = [...known, ...settings.labels].find((each) => each && sameLabel(visit, each, label));
  return found ?? (taxa && label ? (await ifAny(visit.api.member("taxa", label)))?.label : undefined);
}

/** A typo would start a class of its own, so a label that the project does not know is asked about. */
export async function meantLabel(visit, label) {
  const known = await knownLabel(visit, label.trim());
  return known !== undefined || confirm(`“${label.trim()}” is a new label in this project. Use it all the same?`);
}

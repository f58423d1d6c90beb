// Finding individuals by a name, an id or an annotation.

import { ifAny } from "../core/api.js";
import { PAGE_SIZE } from "./lists.js";

const ANNOTATIONS_SEARCHED = 8;

/** Those with a name that begins so, then the one of that id, and those with an annotation whose id begins so. */
export async function findIndividuals(api, { search, order, after }) {
  if (!search) return api.get("/individuals", { order, after, limit: PAGE_SIZE });
  const named = await api.get("/individuals", { search, after, limit: PAGE_SIZE });
  if (after) return named;
  const [{ annotations }, exact] = await Promise.all([
    api.get("/annotations", { search, limit: ANNOTATIONS_SEARCHED }),
    /^\.\.?$/.test(search) ? null : ifAny(api.member("individuals", search)),
  ]);
  const ids = annotations.map((each) => each.individual);
  const byId = [exact, ...(await api.members("individuals", ids))].filter(Boolean);
  const firsts = byId.map((view) => view.members[0]);
  const covers = await api.members("annotations", firsts);
  const pictured = byId.map((view) => ({
    ...view,
    image: covers.find((each) => each.annotation === view.members[0])?.image,
  }));
  const found = new Map([...named.individuals, ...pictured].map((view) => [view.individual, view]));
  return { ...named, individuals: [...found.values()] };
}

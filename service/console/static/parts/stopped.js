// The notice on every page of a project that has stopped at an event, with an admin's ways to go on.

import { ApiError } from "../core/api.js";
import { h } from "../core/dom.js";
import { count, counted, sentence } from "../core/format.js";
import { given } from "./blocks.js";
import { button } from "./forms.js";

const shownEvents = new Map();
const placeOf = (visit, { topic, offset, index }) => [visit.project, topic, offset, index].join(" ");

export const stoppedNotices = (visit) => (visit.status?.stopped ?? []).map((stop) => notice(visit, stop));

function notice(visit, stop) {
  const event = shownEvents.get(placeOf(visit, stop));
  return h(
    "section.card.attention",
    { key: stop.topic, role: "alert" },
    h("h2", `The ${stop.topic} of this project have stopped at record ${count(stop.offset)}`),
    h(
      "p",
      given(sentence(stop.reason)),
      ` Waiting safely in the log: ${counted(stop.waiting, "event")}. What you see here is from before.`,
    ),
    event && h("pre", event),
    visit.may("admin") ? h(".row", actions(visit, stop)) : h("p.muted", "An admin can try it again, or skip it."),
  );
}

function actions(visit, stop) {
  const { topic, offset, index } = stop;
  const here = (each) => placeOf(visit, each) === placeOf(visit, stop);
  const show = async () => {
    const found = (await visit.api.get("/stopped")).stopped.find(here);
    shownEvents.set(placeOf(visit, stop), JSON.stringify(found?.event ?? null, null, 2));
  };
  const goOn = async (how, query) => {
    const { stopped } = await visit.api.request("POST", `/stopped/${topic}/${how}`, { query });
    if (stopped.some(here)) throw new ApiError(409, "it is still stopped at the same place");
  };
  const skip = () =>
    confirm("Skip this event? It will not count, and the events behind it will be applied.") &&
    visit.act(() => goOn("skip", { offset, index }), "The event is skipped.");
  return [
    index !== null && button("Show the event", () => visit.act(show)),
    button("Try again", () => visit.act(() => goOn("retry"), "It has gone past that event.")),
    index !== null && button("Skip it", skip, "danger"),
  ];
}

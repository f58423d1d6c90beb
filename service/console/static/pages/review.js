// Judging pairs, with one key for each decision.

import { h } from "../core/dom.js";
import { count, counted, percent, words } from "../core/format.js";
import { recall, remember } from "../core/preferences.js";
import { Sitting } from "../core/sitting.js";
import { badge, card, empty, given, heading, needsRole } from "../parts/blocks.js";
import { track } from "../parts/charts.js";
import { button, checkField, choiceField, field, form, inline } from "../parts/forms.js";
import { icon } from "../parts/icons.js";
import { DECISIONS, pairKey } from "../parts/identification.js";
import { picture } from "../parts/pictures.js";

const REASONS = {
  inconsistency: "Earlier reviews contradict each other, and this pair is the likeliest mistake.",
  doubt: "The evidence on this pair does not settle it yet.",
  candidate: "These two look alike, and have not been compared.",
  confirm_merge: "A match would merge two groups, which takes more than one review.",
  confirm_match: "They are taken for one individual, and that needs confirming.",
  confirm_no_match: "They are taken for two individuals, and that needs confirming.",
  completion: "Nothing yet tells these two individuals apart.",
  chosen: "You chose this pair.",
};
const CONFIDENCES = [
  ["", "Not stated"],
  ...["guessing", "unsure", "sure", "certain"].map((each) => [each, words(each)]),
];

export function reviewPage(visit) {
  const { api, app } = visit;
  let sitting = null;
  let chosen;

  function decide(decision) {
    const options = document.querySelector(".review-options");
    if (!options) return;
    const { confidence, photobomb, authoritative } = options.elements;
    const details = {
      confidence: confidence.value || null,
      photobomb: photobomb.checked,
      authoritative: authoritative?.checked ?? false,
    };
    options.reset();
    sitting.answer(decision, details);
  }

  function changeReviewer(name) {
    sitting?.leave();
    sitting = null;
    remember("reviewer", name);
    return app.refresh().then(() => document.querySelector("[autofocus], h1").focus());
  }

  async function readChosenPair({ a, b }) {
    if (!a || !b) return null;
    return {
      a,
      b,
      reason: "chosen",
      probability: null,
      annotations: await Promise.all([a, b].map((id) => api.member("annotations", id))),
    };
  }

  return {
    keys: {
      ...Object.fromEntries(Object.entries(DECISIONS).map(([decision, { key }]) => [key, () => decide(decision)])),
      u: () => sitting?.undo(),
    },
    leave: () => sitting?.leave(),
    async load() {
      chosen ??= await readChosenPair(visit.query);
      if (!sitting && recall("reviewer") && visit.may("contribute")) {
        sitting = new Sitting(api, recall("reviewer"), app.draw);
        if (chosen) sitting.pairs.push(chosen);
      }
      await sitting?.fill();
    },
    view() {
      if (!visit.may("contribute")) {
        return [
          heading("Review"),
          chosen && pictures(visit, chosen),
          h(".card", needsRole("contribute", "review pairs")),
        ];
      }
      if (!sitting) return [heading("Review"), askName(changeReviewer)];
      const [pair] = sitting.pairs;
      const about = ["As ", given(sitting.reviewer), " ", button("Change", () => changeReviewer(null), "link")];
      return [
        heading("Is this the same individual?", { about, actions: progress(visit.status.identification, sitting) }),
        pair ? [why(pair), pictures(visit, pair)] : h(".card", nothingNow(visit, sitting)),
        controls(sitting, decide),
        pair && options(visit),
      ];
    },
  };
}

function askName(begin) {
  const name = field("Your name", "reviewer", { required: true, autofocus: true, pattern: ".*\\S.*" });
  const about =
    "Your reviews are kept under this name, and weigh by how reliable they prove. Use the same one each time.";
  return h(
    ".narrow",
    card(
      "Who is reviewing?",
      { about },
      form(({ reviewer }) => begin(reviewer.trim()), inline(name, h("button.primary", "Start"))),
    ),
  );
}

function progress(status, { answers }) {
  if (!status) return null;
  const state = status.done ? "Done" : `${percent(status.progress)} done`;
  return h(
    ".progress",
    h(
      "p",
      h("strong", state),
      h("span.muted", `${count(status.queue_depth)} waiting · ${count(answers.length)} by you`),
    ),
    track(status.progress),
  );
}

function why({ reason, probability, optional }) {
  const matcher = probability !== null && ` The matcher puts the chance of a match at ${percent(probability)}.`;
  return h(
    "p.why",
    badge(optional ? "Second opinion" : "Why this pair", reason === "inconsistency" ? "warning" : "info"),
    h("span", REASONS[reason], matcher),
  );
}

function pictures(visit, { a, b, annotations }) {
  const side = ({ annotation, image, individual, species, viewpoint }) =>
    h(
      "figure",
      { onpointermove: aim, onclick: (event) => event.currentTarget.classList.toggle("zoomed") },
      picture(image, `Annotation ${annotation}`, "large"),
      h(
        "figcaption",
        h("strong", given(annotation)),
        h("span.muted", given([species, viewpoint].filter(Boolean).join(", "))),
        h("a", { href: visit.to("individuals", individual) }, "Its individual"),
      ),
    );
  return h(".pair", { key: pairKey(a, b) }, annotations.map(side));
}

/** A zoomed image follows the pointer. */
function aim({ currentTarget, clientX, clientY }) {
  const { left, top } = currentTarget.getBoundingClientRect();
  currentTarget.style.setProperty("--aim", `${clientX - left}px ${clientY - top}px`);
}

function controls(sitting, decide) {
  const last = sitting.answers.at(-1);
  const control = (title, key, iconName, attributes) =>
    h(
      "button",
      { "aria-keyshortcuts": key, ...attributes },
      icon(iconName),
      title,
      h("kbd", { "aria-hidden": true }, key.toUpperCase()),
    );
  const decision = ([name, { title, key, tone, icon: iconName }]) =>
    control(title, key, iconName, {
      class: `decision ${tone}`,
      "aria-disabled": !sitting.pairs.length,
      onclick: () => decide(name),
    });
  return h(
    ".decisions",
    Object.entries(DECISIONS).map(decision),
    h(
      ".undo",
      control("Undo", "u", "undo", { "aria-disabled": !last, onclick: () => sitting.undo() }),
      h(
        "span.muted",
        { role: "status" },
        last &&
          `${counted(sitting.answers.length, "answer")}. The last: ${DECISIONS[last.decision].title.toLowerCase()}.`,
      ),
    ),
  );
}

function options(visit) {
  return h(
    "form.review-options",
    {
      onsubmit: (event) => event.preventDefault(),
      onchange: ({ target }) => target.matches("select:hover") && target.blur(),
    },
    choiceField("Confidence", "confidence", "", CONFIDENCES),
    checkField("Photobomb: what matches is another animal in the picture", "photobomb", false),
    visit.may("admin") && checkField("Authoritative: overrule all other reviews", "authoritative", false),
  );
}

function nothingNow(visit, sitting) {
  const status = visit.status.identification;
  if (sitting.busy) return empty("review", "Finding the next pair…");
  if (!status?.annotations)
    return empty(
      "review",
      "Nothing to review yet",
      "Send “annotation” events with embeddings, or your own matcher’s candidates.",
    );
  if (status.done) {
    const result = `${counted(status.annotations, "annotation")} show ${counted(status.individuals, "individual")}.`;
    return empty("check", "All done", result, h("a.button", { href: visit.to("individuals") }, "See the individuals"));
  }
  const cause = status.rematch ? "The matcher is searching for more." : "The other pairs are with other reviewers.";
  return empty("review", "No pair for you right now", `${cause} The next one appears here by itself.`);
}

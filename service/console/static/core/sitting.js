// One reviewer's sitting: the pair on screen, the one loaded behind it, and the answers that can be undone.
//
// The screen moves on at once. Requests follow one at a time, so an undo never overtakes its review, and an answer
// that fails to arrive brings its pair back.

import { pairKey } from "../parts/identification.js";
import { preload } from "../parts/pictures.js";
import { tell } from "./notices.js";

const HELD = 2;
const keyOf = ({ a, b }) => pairKey(a, b);

export class Sitting {
  pairs = [];
  answers = [];
  #unsent = new Set();
  #requests = Promise.resolve();
  #left = false;

  constructor(api, reviewer, changed) {
    Object.assign(this, { api, reviewer, changed });
  }

  get busy() {
    return this.#unsent.size > 0;
  }

  /** Lease pairs until there is one to show and one behind it, or the queue has no more. */
  fill() {
    return this.#inTurn(async () => {
      while (this.pairs.length < HELD && !this.#left) {
        const pair = await this.api.request("POST", "/reviews/next", { query: { reviewer: this.reviewer } });
        if (!pair || [...this.pairs, ...this.#unsent].some((each) => keyOf(each) === keyOf(pair))) return;
        this.pairs.push({ ...pair, loaded: pair.annotations.map((each) => preload(each.image)) });
      }
    });
  }

  answer(decision, details) {
    const pair = this.pairs.shift();
    if (!pair) return;
    const answer = { pair, decision };
    this.answers.push(answer);
    this.#send(pair, { type: "review", decision, ...details }, "Your answer was not saved", () => {
      this.answers = this.answers.filter((each) => each !== answer);
      this.#show(pair);
    });
  }

  undo() {
    const answer = this.answers.pop();
    if (!answer) return;
    this.#show(answer.pair);
    this.#send(answer.pair, { type: "withdraw_review" }, "Your answer was not taken back", () =>
      this.answers.push(answer),
    );
  }

  /** Give the unanswered pairs back, so that nobody waits for their leases to run out. */
  leave() {
    this.#left = true;
    const query = { reviewer: this.reviewer };
    this.#inTurn(() => this.api.request("DELETE", "/reviews/next", { query, keepalive: true })).catch(() => {}); // they expire anyway
  }

  #show(pair) {
    this.pairs = [pair, ...this.pairs.filter((each) => keyOf(each) !== keyOf(pair))];
  }

  async #send({ a, b }, fields, failure, revert) {
    const event = { a, b, reviewer: this.reviewer, ...fields };
    this.#unsent.add(event);
    this.changed();
    await this.#inTurn(() => this.api.send(event)).catch((error) => {
      const logged = error.status === 202;
      if (!logged) revert();
      tell(`${logged ? "Your answer is waiting" : failure}: ${error.message}`, { tone: "bad" });
    });
    await this.#inTurn(() => this.#unsent.delete(event));
    await this.fill().catch(() => {}); // the page's next reading says what is wrong
    this.changed();
  }

  #inTurn(request) {
    const done = this.#requests.then(request);
    this.#requests = done.catch(() => {});
    return done;
  }
}

// How fast votes and reviews arrive, from the statuses that this tab has read.

const KEPT = 60;
const SMOOTHED_OVER = 3;
let watched = null;
let samples = [];

export function recordStatus(status) {
  const time = performance.now() / 1000;
  if (status.project !== watched) [watched, samples] = [status.project, []];
  if (time - (samples.at(-1)?.time ?? -1) < 0.7) return;
  const sample = { time, votes: status.consensus?.votes ?? 0, reviews: status.identification?.reviews ?? 0 };
  samples = [...samples.slice(1 - KEPT), sample];
}

/** "votes" or "reviews" a second, oldest first. */
export function rates(kind) {
  return samples.slice(1).map((sample, index) => {
    const before = samples[Math.max(0, index + 1 - SMOOTHED_OVER)];
    return Math.max(0, sample[kind] - before[kind]) / (sample.time - before.time);
  });
}

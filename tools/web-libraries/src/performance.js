const timeOrigin = platform.timeOrigin();
let elapsed = 0;

export const performance = Object.create({
  timeOrigin,
  // The clocks of two nodes can differ, and this one must never go back.
  now: () => (elapsed = Math.max(elapsed, platform.host.now() - timeOrigin)),
  toJSON: () => ({ timeOrigin }),
  [Symbol.toStringTag]: "Performance",
});

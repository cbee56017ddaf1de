# Each workflow hands what its packages gave to the task "hold", and then returns it. What is under "random" is
# compared only between a run and its replay.
variables:
  HOLD:

tasks:
  hold:
    url: ${HOLD}

workflows:
  collections: collections.js
  dates: dates.js
  ids: ids.js
  money: money.js
  retries: retries.js
  text: text.js
  validation: validation.js

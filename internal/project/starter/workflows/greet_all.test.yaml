# "satay test" runs this on the real engine. It skips time, and stubs stand in for the handlers.
- name: greets everyone, though the handler is down at first
  workflow: greet_all
  input: [Ann, Bo]
  stubs:
    greet:
      - { input: Ann, error: { status: 503 } }
      - { input: Ann, result: "Hello, Ann" }
      - { input: Bo, result: "Hello, Bo" }
  expect:
    result: ["Hello, Ann", "Hello, Bo"]
    attempts: { greet: 3 }

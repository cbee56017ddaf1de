- name: paid on the fourth day, after two reminders
  workflow: dunning
  input: &failed
    body:
      type: invoice.payment_failed
      data: { object: { id: in_ann, customer_email: ann@example.com } }
  stubs: { remind: [{ result: sent }] }
  events:
    - { after: 4d, event_type: "hook:stripe", payload: { body: { type: invoice.paid } } }
  expect:
    result: paid
    elapsed: 4d
    calls:
      remind:
        - { to: ann@example.com, text: "Reminder 1: in_ann is unpaid." }
        - { to: ann@example.com, text: "Reminder 2: in_ann is unpaid." }

- name: another failure joins the run, and moves no reminder
  workflow: dunning
  input: *failed
  stubs: { remind: [{ result: sent }] }
  starts: [{ after: 1d, input: *failed }]
  events: [{ after: 1d, event_type: "hook:stripe", payload: *failed }]
  expect: { result: unpaid, elapsed: 9d, calls: { remind: 3 }, runs: { dunning: 1 } }

- name: the chat hears of a mail that cannot be sent
  workflow: dunning
  input: *failed
  stubs:
    remind: [{ error: { status: 503 } }]
    post_to_chat: [{ result: ok }]
  expect: { status: failed, attempts: { remind: 6 }, calls: { post_to_chat: 1 } }

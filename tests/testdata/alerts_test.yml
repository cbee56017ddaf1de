# For `promtool test rules`: every example rule is silent for twenty healthy minutes, and then fires.
rule_files: [../../docs/alerts.yml]
tests:
  - name: a node and its database go down
    interval: 1m
    input_series:
      - {series: 'up{job="satay", instance="a"}', values: 1x20 0x70}
      - {series: 'satay_store_up{instance="b"}', values: 1x20 0x70}
      - {series: 'satay_commit_failures_total{instance="b"}', values: 0x20 0+5x70}
    alert_rule_test:
      - {alertname: SatayDown, eval_time: 20m}
      - alertname: SatayDown
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: page, job: satay, instance: a}
            exp_annotations: {summary: "a does not answer."}
      - {alertname: SatayDatabaseDown, eval_time: 20m}
      - alertname: SatayDatabaseDown
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: page, instance: b}
            exp_annotations: {summary: "b cannot read its database."}
      - {alertname: SatayCommitsFail, eval_time: 20m}
      - alertname: SatayCommitsFail
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: page, instance: b}
            exp_annotations: {summary: "b cannot store steps, so its runs stand still."}
  - name: a store fills up and is damaged, and steps meet faults
    interval: 1m
    input_series:
      - {series: 'satay_store_damaged{instance="a"}', values: 0x20 1x70}
      - {series: 'satay_store_full{instance="a"}', values: 0x20 1x70}
      - {series: 'satay_step_faults_total{instance="a"}', values: 0x20 0+1x70}
    alert_rule_test:
      - {alertname: SatayStoreDamaged, eval_time: 20m}
      - alertname: SatayStoreDamaged
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: page, instance: a}
            exp_annotations: {summary: "a has found damage in its store."}
      - {alertname: SatayStoreFull, eval_time: 20m}
      - alertname: SatayStoreFull
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: page, instance: a}
            exp_annotations: {summary: "a has no room left in its store."}
      - {alertname: SatayStepsFault, eval_time: 20m}
      - alertname: SatayStepsFault
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: page, instance: a}
            exp_annotations: {summary: "a keeps failing to take steps of sound runs."}
  - name: commits slow down, and timers and requests suffer
    interval: 1m
    input_series:
      - {series: 'satay_commit_duration_seconds_bucket{instance="a", le="0.1"}', values: 0+100x20 2000x70}
      - {series: 'satay_commit_duration_seconds_bucket{instance="a", le="1"}', values: 0+100x90}
      - {series: 'satay_commit_duration_seconds_bucket{instance="a", le="+Inf"}', values: 0+100x90}
      - {series: 'satay_scheduler_delay_seconds{instance="a", kind="timer"}', values: 0x20 0+60x70}
      - {series: 'satay_http_requests_total{route="/v1/runs", code="201"}', values: 0+9x90}
      - {series: 'satay_http_requests_total{route="/readyz", code="503"}', values: 0+1x90}
      - {series: 'satay_http_requests_total{route="/v1/runs", code="503"}', values: 0x20 0+1x70}
    alert_rule_test:
      - {alertname: SatayCommitsSlow, eval_time: 20m}
      - alertname: SatayCommitsSlow
        eval_time: 40m
        exp_alerts:
          - exp_labels: {severity: ticket, instance: a}
            exp_annotations: {summary: "a waits long for its database."}
      - {alertname: SataySchedulerLate, eval_time: 20m}
      - alertname: SataySchedulerLate
        eval_time: 40m
        exp_alerts:
          - exp_labels: {severity: page, kind: timer}
            exp_annotations: {summary: "Work of the kind timer is over a minute late."}
      - {alertname: SatayRequestsFail, eval_time: 20m}
      - alertname: SatayRequestsFail
        eval_time: 40m
        exp_alerts:
          - exp_labels: {severity: page}
            exp_annotations: {summary: "The API keeps answering with server errors."}
  - name: one task falls behind, and another is paused
    interval: 1m
    input_series:
      - {series: 'satay_queue_delay_seconds{task="mail"}', values: 0x20 0+60x70}
      - {series: 'satay_queued_calls{task="mail"}', values: 9x90}
      - {series: 'satay_queue_paused{task="mail"}', values: 0x90}
      - {series: 'satay_queue_delay_seconds{task="pay"}', values: 0+60x90}
      - {series: 'satay_queued_calls{task="pay"}', values: 9x90}
      - {series: 'satay_queue_paused{task="pay"}', values: 1x90}
    alert_rule_test:
      - {alertname: SatayQueueLate, eval_time: 20m}
      - alertname: SatayQueueLate
        eval_time: 70m
        exp_alerts:
          - exp_labels: {severity: page, task: mail}
            exp_annotations: {summary: "Calls of mail have waited over five minutes to be sent."}
      - {alertname: SatayTaskLeftPaused, eval_time: 20m}
      - alertname: SatayTaskLeftPaused
        eval_time: 70m
        exp_alerts:
          - exp_labels: {severity: ticket, task: pay}
            exp_annotations: {summary: "pay has been paused for an hour, with calls waiting."}
  - name: runs fall behind, and one lane's breaker opens
    interval: 1m
    input_series:
      - {series: 'satay_run_queue_delay_seconds{workflow="order"}', values: 0x20 0+60x70}
      - {series: 'satay_queued_runs{workflow="order"}', values: 9x25 10001x65}
      - {series: 'satay_queued_calls{task="pay"}', values: 9x25 10001x65}
      - {series: 'satay_breaker_open{task="pay"}', values: 0x90}
      - {series: 'satay_breaker_open_lanes{task="pay"}', values: 0x25 1x65}
    alert_rule_test:
      - {alertname: SatayRunQueueLate, eval_time: 20m}
      - alertname: SatayRunQueueLate
        eval_time: 70m
        exp_alerts:
          - exp_labels: {severity: ticket, workflow: order}
            exp_annotations: {summary: "Runs of order have waited over a quarter of an hour to begin."}
      - {alertname: SatayBacklogLarge, eval_time: 20m}
      - alertname: SatayBacklogLarge
        eval_time: 70m
        exp_alerts:
          - exp_labels: {severity: ticket, workflow: order}
            exp_annotations: {summary: "order has over 10,000 calls or runs queued."}
          - exp_labels: {severity: ticket, task: pay}
            exp_annotations: {summary: "pay has over 10,000 calls or runs queued."}
      - {alertname: SatayBreakerOpen, eval_time: 20m}
      - alertname: SatayBreakerOpen
        eval_time: 70m
        exp_alerts:
          - exp_labels: {severity: page, task: pay}
            exp_annotations: {summary: "A breaker holds calls of pay, whose handler is down."}
  - name: a handler breaks, and a lease is lost
    interval: 1m
    input_series:
      - {series: 'satay_attempts_total{task="pay", outcome="completed"}', values: 0+9x20 180x70}
      - {series: 'satay_attempts_total{task="pay", outcome="failed"}', values: 0+1x90}
      - {series: 'satay_attempt_failures_total{task="pay"}', values: 0+1x90}
      - {series: 'satay_runs_finished_total{workflow="order", status="completed"}', values: 0+9x90}
      - {series: 'satay_runs_finished_total{workflow="order", status="failed"}', values: 0x25 1x65}
      - {series: 'satay_runs_cancelled_with_error_total{workflow="order"}', values: 0x25 1x65}
      - {series: 'satay_cron_instants_total{outcome="failed"}', values: 0x25 1x65}
      - {series: 'satay_leases_lost_total{instance="a"}', values: 0x25 1x65}
      - {series: 'satay_hook_deliveries_total{workflow="order", outcome="started"}', values: 0+9x90}
      - {series: 'satay_hook_deliveries_total{workflow="order", outcome="refused"}', values: 0x25 1x65}
    alert_rule_test:
      - {alertname: SatayAttemptsFail, eval_time: 20m}
      - alertname: SatayAttemptsFail
        eval_time: 35m
        exp_alerts:
          - exp_labels: {severity: page, task: pay}
            exp_annotations: {summary: "Over a quarter of the attempts of pay fail."}
      - {alertname: SatayRunsFail, eval_time: 20m}
      - alertname: SatayRunsFail
        eval_time: 35m
        exp_alerts:
          - exp_labels: {severity: ticket, workflow: order}
            exp_annotations: {summary: "Runs of order have failed."}
      - {alertname: SatayCleanUpFailed, eval_time: 20m}
      - alertname: SatayCleanUpFailed
        eval_time: 35m
        exp_alerts:
          - exp_labels: {severity: page, workflow: order}
            exp_annotations: {summary: "Cancelled runs of order may not have undone their work."}
      - {alertname: SatayCronFails, eval_time: 20m}
      - alertname: SatayCronFails
        eval_time: 35m
        exp_alerts:
          - exp_labels: {severity: ticket}
            exp_annotations: {summary: "A cron starts no runs, as its workflow has been deleted."}
      - {alertname: SatayHookRefuses, eval_time: 20m}
      - alertname: SatayHookRefuses
        eval_time: 35m
        exp_alerts:
          - exp_labels: {severity: ticket, workflow: order}
            exp_annotations: {summary: "A hook of order has not taken some deliveries."}
      - {alertname: SatayLeaseLost, eval_time: 20m}
      - alertname: SatayLeaseLost
        eval_time: 35m
        exp_alerts:
          - exp_labels: {severity: ticket, instance: a}
            exp_annotations: {summary: "a was frozen or cut off for longer than its lease."}
  - name: runs are paused
    interval: 4m
    input_series:
      - {series: 'satay_paused_runs{instance="a", workflow="held", cause="request"}', values: 3x400}
      - {series: 'satay_paused_runs{instance="a", workflow="held", cause="divergence"}', values: 0x400}
      - {series: 'satay_paused_runs{instance="a", workflow="odd", cause="divergence"}', values: 1x10}
    alert_rule_test:
      - alertname: SatayRunsDiverged
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: page, workflow: odd}
            exp_annotations: {summary: "Runs of odd are paused, because their replays diverged."}
      - {alertname: SatayRunsPaused, eval_time: 23h}
      - alertname: SatayRunsPaused
        eval_time: 25h
        exp_alerts:
          - exp_labels: {severity: ticket, workflow: held}
            exp_annotations: {summary: "Runs of held have been paused for a day."}
  - name: trouble comes before the first scrape of a new workflow, and of a node that restarts with the same counts
    interval: 1m
    input_series:
      - {series: 'process_start_time_seconds{instance="a"}', values: 0x39 2400x50}
      - {series: 'satay_runs_finished_total{instance="a", workflow="old", status="failed"}', values: 1x90}
      - {series: 'satay_runs_cancelled_with_error_total{instance="a", workflow="old"}', values: 1x90}
      - {series: 'satay_cron_instants_total{instance="a", outcome="failed"}', values: 1x90}
      - {series: 'satay_leases_lost_total{instance="a"}', values: 1x90}
      - {series: 'satay_runs_finished_total{instance="a", workflow="new", status="failed"}', values: _x20 1x70}
      - {series: 'satay_runs_cancelled_with_error_total{instance="a", workflow="new"}', values: _x20 1x70}
    alert_rule_test:
      - alertname: SatayRunsFail
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: ticket, workflow: new}
            exp_annotations: {summary: "Runs of new have failed."}
      - alertname: SatayCleanUpFailed
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: page, workflow: new}
            exp_annotations: {summary: "Cancelled runs of new may not have undone their work."}
      - {alertname: SatayRunsFail, eval_time: 38m}
      - {alertname: SatayCronFails, eval_time: 38m}
      - {alertname: SatayLeaseLost, eval_time: 38m}
      - alertname: SatayRunsFail
        eval_time: 45m
        exp_alerts:
          - exp_labels: {severity: ticket, workflow: old}
            exp_annotations: {summary: "Runs of old have failed."}
          - exp_labels: {severity: ticket, workflow: new}
            exp_annotations: {summary: "Runs of new have failed."}
      - alertname: SatayCronFails
        eval_time: 45m
        exp_alerts:
          - exp_labels: {severity: ticket}
            exp_annotations: {summary: "A cron starts no runs, as its workflow has been deleted."}
      - alertname: SatayLeaseLost
        eval_time: 45m
        exp_alerts:
          - exp_labels: {severity: ticket, instance: a}
            exp_annotations: {summary: "a was frozen or cut off for longer than its lease."}
      - {alertname: SatayRunsFail, eval_time: 60m}
      - {alertname: SatayCleanUpFailed, eval_time: 60m}

# Example Prometheus rules, each with what to do when it fires. They assume a scrape job named "satay". Fit the
# thresholds to your work.
groups:
  - name: satay
    rules:
      - alert: SatayDown
        # What to do: Start it. Its runs go on by themselves.
        expr: up{job="satay"} == 0
        for: 2m
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.instance }} does not answer."

      - alert: SatayDatabaseDown
        # What to do: Mend the database or the way to it. Nodes reconnect.
        expr: satay_store_up == 0
        for: 1m
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.instance }} cannot read its database."

      - alert: SatayStoreDamaged
        # What to do: The log names what is damaged. See "The store is damaged" in operations.md.
        expr: satay_store_damaged == 1
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.instance }} has found damage in its store."

      - alert: SatayStoreFull
        # What to do: Free some space. The node is ready again within seconds. Do not restart: it holds handlers'
        # answers until it can store them.
        expr: satay_store_full == 1
        for: 1m
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.instance }} has no room left in its store."

      - alert: SatayStepsFault
        # What to do: The log has the cause. See "A step met a fault" in operations.md.
        expr: increase(satay_step_faults_total[3m]) > 0
        for: 5m
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.instance }} keeps failing to take steps of sound runs."

      - alert: SatayCommitsFail
        # What to do: Read the log. Do not restart: the node holds handlers' answers until it can store them.
        expr: rate(satay_commit_failures_total[1m]) > 0
        for: 2m
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.instance }} cannot store steps, so its runs stand still."

      - alert: SatayCommitsSlow
        # What to do: Look at the disk, and at a synchronous replica.
        expr: histogram_quantile(0.99, sum by (instance, le) (rate(satay_commit_duration_seconds_bucket[5m]))) > 0.25
        for: 10m
        labels: {severity: ticket}
        annotations:
          summary: "{{ $labels.instance }} waits long for its database."

      # Every node reports the same backlog, so these take the maximum and not the sum.
      - alert: SataySchedulerLate
        # What to do: Look for slow commits, busy processors, or runs that need a newer node.
        expr: max by (kind) (satay_scheduler_delay_seconds) > 60
        for: 2m
        labels: {severity: page}
        annotations:
          summary: "Work of the kind {{ $labels.kind }} is over a minute late."

      - alert: SatayQueueLate
        # What to do: The task's handler is hung or slow, or its limits are too low. `satay queues` shows which limit
        # holds it.
        expr: max by (task) (satay_queue_delay_seconds and satay_queue_paused == 0) > 300
        for: 5m
        labels: {severity: page}
        annotations:
          summary: "Calls of {{ $labels.task }} have waited over five minutes to be sent."

      - alert: SatayTaskLeftPaused
        # What to do: Resume it.
        expr: max by (task) (satay_queued_calls and satay_queue_paused == 1) > 0
        for: 1h
        labels: {severity: ticket}
        annotations:
          summary: "{{ $labels.task }} has been paused for an hour, with calls waiting."

      - alert: SatayRunQueueLate
        # What to do: `satay queues` shows the lanes. End the runs that hold their slots, or raise the limits.
        expr: max by (workflow) (satay_run_queue_delay_seconds) > 900
        for: 5m
        labels: {severity: ticket}
        annotations:
          summary: "Runs of {{ $labels.workflow }} have waited over a quarter of an hour to begin."

      - alert: SatayBacklogLarge
        # What to do: `satay queues` shows whose they are, and which limit holds them.
        expr: max by (task) (satay_queued_calls) > 10000 or max by (workflow) (satay_queued_runs) > 10000
        for: 15m
        labels: {severity: ticket}
        annotations:
          summary: "{{ $labels.task }}{{ $labels.workflow }} has over 10,000 calls or runs queued."

      - alert: SatayBreakerOpen
        # What to do: Mend the handler before `max_hold`. The calls then go on by themselves.
        expr: max by (task) (satay_breaker_open + satay_breaker_open_lanes) > 0
        for: 5m
        labels: {severity: page}
        annotations:
          summary: "A breaker holds calls of {{ $labels.task }}, whose handler is down."

      - alert: SatayAttemptsFail
        # What to do: Pause the task before its calls spend their retries.
        expr: >
          sum by (task) (rate(satay_attempt_failures_total[5m])) / sum by (task) (rate(satay_attempts_total[5m])) > 0.25
        for: 5m
        labels: {severity: page}
        annotations:
          summary: "Over a quarter of the attempts of {{ $labels.task }} fail."

      # increase() misses what was counted before a series' first scrape. So these five also take any count on a node
      # that has just started, and on a workflow that Prometheus has only just met.
      - alert: SatayRunsFail
        # What to do: List them with `status=failed`, mend the cause, and retry.
        expr: >
          sum by (workflow) (
            increase(satay_runs_finished_total{status="failed"}[15m]) > 0
            or satay_runs_finished_total{status="failed"} > 0
              and on (instance) process_start_time_seconds > time() - 900
            or satay_runs_finished_total{status="failed"} > 0
              unless last_over_time(satay_runs_finished_total{status="failed"}[1d] offset 15m)
          )
        labels: {severity: ticket}
        annotations:
          summary: "Runs of {{ $labels.workflow }} have failed."

      - alert: SatayCleanUpFailed
        # What to do: A refund may be owed. List them with `status=cancelled`, and read the timeline of those that have
        # an `error`.
        expr: >
          sum by (workflow) (
            increase(satay_runs_cancelled_with_error_total[15m]) > 0
            or satay_runs_cancelled_with_error_total > 0
              and on (instance) process_start_time_seconds > time() - 900
            or satay_runs_cancelled_with_error_total > 0
              unless last_over_time(satay_runs_cancelled_with_error_total[1d] offset 15m)
          )
        labels: {severity: page}
        annotations:
          summary: "Cancelled runs of {{ $labels.workflow }} may not have undone their work."

      - alert: SatayCronFails
        # What to do: The log names the cron. Put the workflow back, or mend or delete the cron.
        expr: >
          sum (
            increase(satay_cron_instants_total{outcome="failed"}[15m]) > 0
            or satay_cron_instants_total{outcome="failed"} > 0
              and on (instance) process_start_time_seconds > time() - 900
          )
        labels: {severity: ticket}
        annotations:
          summary: "A cron starts no runs, as its workflow has been deleted."

      # Anyone can cause a refusal, so this one opens a ticket and wakes nobody.
      - alert: SatayHookRefuses
        # What to do: `GET /v1/hooks` has each one's `last_refusal`. Mend the cause, and have the provider send those
        # deliveries again.
        expr: >
          sum by (workflow) (
            increase(satay_hook_deliveries_total{outcome=~"refused|failed"}[15m]) > 0
            or satay_hook_deliveries_total{outcome=~"refused|failed"} > 0
              and on (instance) process_start_time_seconds > time() - 900
            or satay_hook_deliveries_total{outcome=~"refused|failed"} > 0
              unless last_over_time(satay_hook_deliveries_total{outcome=~"refused|failed"}[1d] offset 15m)
          )
        labels: {severity: ticket}
        annotations:
          summary: "A hook of {{ $labels.workflow }} has not taken some deliveries."

      - alert: SatayRunsDiverged
        # What to do: List them with `status=paused`. Undo the change of limits or upgrade the runs, and resume them.
        expr: max by (workflow) (satay_paused_runs{cause="divergence"}) > 0
        labels: {severity: page}
        annotations:
          summary: "Runs of {{ $labels.workflow }} are paused, because their replays diverged."

      - alert: SatayRunsPaused
        # What to do: Resume or cancel them.
        expr: max by (workflow) (satay_paused_runs{cause="request"}) > 0
        for: 1d
        labels: {severity: ticket}
        annotations:
          summary: "Runs of {{ $labels.workflow }} have been paused for a day."

      - alert: SatayLeaseLost
        # What to do: If it recurs, find the stall or lengthen the lease.
        expr: >
          increase(satay_leases_lost_total[15m]) > 0
          or satay_leases_lost_total > 0 and on (instance) process_start_time_seconds > time() - 900
        labels: {severity: ticket}
        annotations:
          summary: "{{ $labels.instance }} was frozen or cut off for longer than its lease."

      - alert: SatayRequestsFail
        # What to do: Read the log.
        expr: sum(rate(satay_http_requests_total{route=~"/(v1|hooks)/.*", code=~"5.."}[5m])) > 0
        for: 10m
        labels: {severity: page}
        annotations:
          summary: "The API keeps answering with server errors."

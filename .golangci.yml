version: "2"

run:
  # Paths below are relative to this file, also when linting bench/, which is a module of its own.
  relative-path-mode: cfg

linters:
  default: standard # errcheck, govet, ineffassign, staticcheck, unused
  enable:
    - bodyclose
    - depguard
    - errorlint
    - lll
    - misspell
    - nolintlint
    - rowserrcheck
    - unconvert
  exclusions:
    generated: strict
    paths: [node_modules]
    presets:
      - std-error-handling
    rules:
      # The Go client's Decode and Read close the answer that they are handed.
      - linters: [bodyclose]
        source: '\b(Decode\[[^]]+\]|Read)\((send\(|[\w.]*API\.)'
  settings:
    lll:
      line-length: 120
    misspell:
      ignore-rules: [cancelled]
    nolintlint:
      require-explanation: true
      require-specific: true
    # What each package may import of this module; docs/architecture.md gives the reasons. Other modules are not
    # restricted. A longer prefix under `allow` wins over the shorter one under `deny`.
    depguard:
      rules:
        script:
          list-mode: lax
          files: ["${config-path}/internal/script/**", "!$test"]
          deny: &ours
            - pkg: github.com/satay-go/satay
              desc: this import goes against the arrows in docs/architecture.md
          allow:
            - github.com/satay-go/satay/internal/script/quickjs
        quickjs-layout:
          list-mode: lax
          files: ["$all", "!${config-path}/internal/script/quickjs/**"]
          deny:
            - pkg: modernc.org/libquickjs
              desc: only internal/script/quickjs may know the engine's memory layout
        leaves:
          list-mode: lax
          files:
            - "${config-path}/internal/hooks/signature/**"
            - "${config-path}/internal/journal/**"
            - "${config-path}/internal/large/**"
            - "${config-path}/internal/redaction/**"
            - "${config-path}/internal/clock/**"
            - "${config-path}/internal/secrets/**"
            - "${config-path}/internal/telemetry/**"
            - "${config-path}/internal/values/**"
            - "${config-path}/internal/views/**"
            - "${config-path}/internal/webhook/**"
            - "!$test"
          deny: *ours
          allow:
            - &journal github.com/satay-go/satay/internal/journal
            - &large github.com/satay-go/satay/internal/large
            - &redaction github.com/satay-go/satay/internal/redaction
            - &clock github.com/satay-go/satay/internal/clock
            - &telemetry github.com/satay-go/satay/internal/telemetry
        store:
          list-mode: lax
          files: ["${config-path}/internal/store/**", "!$test"]
          deny: *ours
          allow: [
            *journal, *redaction, *clock, *telemetry,
            github.com/satay-go/satay/internal/flow,
            github.com/satay-go/satay/internal/tally,
            github.com/satay-go/satay/migrations,
            github.com/satay-go/satay/internal/values,
          ]
        catalog:
          list-mode: lax
          files: ["${config-path}/internal/catalog/**", "!$test"]
          deny: *ours
          allow: [
            *journal, *redaction, *clock, *telemetry,
            github.com/satay-go/satay/internal/flow,
            github.com/satay-go/satay/internal/hooks/signature,
            github.com/satay-go/satay/internal/script,
            github.com/satay-go/satay/internal/store,
            github.com/satay-go/satay/internal/values,
            github.com/satay-go/satay/internal/webhook,
          ]
        flow:
          list-mode: lax
          files: ["${config-path}/internal/flow/**", "!$test"]
          deny: *ours
          allow: [*journal, *clock]
        tally:
          list-mode: lax
          files: ["${config-path}/internal/tally/**", "!$test"]
          deny: *ours
          allow: [*journal]
        machine:
          list-mode: lax
          files: ["${config-path}/internal/machine/**", "!$test"]
          deny: *ours
          allow: [
            *journal, *redaction, *clock, *telemetry,
            github.com/satay-go/satay/internal/flow,
            github.com/satay-go/satay/internal/script,
            github.com/satay-go/satay/internal/values,
          ]
        report:
          list-mode: lax
          files: ["${config-path}/internal/report/**", "!$test"]
          deny: *ours
          allow: [
            *journal, *redaction, *clock, *telemetry,
            github.com/satay-go/satay/internal/catalog,
            github.com/satay-go/satay/internal/machine,
            github.com/satay-go/satay/internal/store,
          ]
        runs:
          list-mode: lax
          files: ["${config-path}/internal/runs/**", "!$test"]
          deny: *ours
          allow: [
            *journal, *redaction, *clock, *telemetry, *large,
            github.com/satay-go/satay/internal/catalog,
            github.com/satay-go/satay/internal/flow,
            github.com/satay-go/satay/internal/machine,
            github.com/satay-go/satay/internal/report,
            github.com/satay-go/satay/internal/store,
          ]
        cluster:
          list-mode: lax
          files: ["${config-path}/internal/cluster/**", "!$test"]
          deny: *ours
          allow: [
            *journal, *redaction, *clock, *telemetry,
            github.com/satay-go/satay/internal/catalog,
            github.com/satay-go/satay/internal/runs,
            github.com/satay-go/satay/internal/store,
          ]
        starts:
          list-mode: lax
          files: ["${config-path}/internal/starts/**", "!$test"]
          deny: *ours
          allow: [
            *journal, *redaction, *clock, *telemetry,
            github.com/satay-go/satay/internal/catalog,
            github.com/satay-go/satay/internal/flow,
            github.com/satay-go/satay/internal/machine,
            github.com/satay-go/satay/internal/runs,
            github.com/satay-go/satay/internal/signals,
            github.com/satay-go/satay/internal/store,
          ]
        hooks:
          list-mode: lax
          files: ["${config-path}/internal/hooks/**", "!$test"]
          deny: *ours
          allow: [
            *journal, *clock, *telemetry, *large,
            github.com/satay-go/satay/internal/catalog,
            github.com/satay-go/satay/internal/flow,
            github.com/satay-go/satay/internal/hooks/signature,
            github.com/satay-go/satay/internal/starts,
            github.com/satay-go/satay/internal/store,
          ]
        signals:
          list-mode: lax
          files: ["${config-path}/internal/signals/**", "!$test"]
          deny: *ours
          allow: [
            *journal, *redaction, *clock, *telemetry,
            github.com/satay-go/satay/internal/runs,
            github.com/satay-go/satay/internal/store,
            github.com/satay-go/satay/internal/values,
          ]
        feeds:
          list-mode: lax
          files: ["${config-path}/internal/feeds/**", "!$test"]
          deny: *ours
          allow: [*journal, *clock, github.com/satay-go/satay/internal/runs, github.com/satay-go/satay/internal/store]
        calls:
          list-mode: lax
          files: ["${config-path}/internal/calls/**", "!$test"]
          deny: *ours
          allow: [
            *journal, *redaction, *clock, *telemetry,
            github.com/satay-go/satay/internal/catalog,
            github.com/satay-go/satay/internal/cluster,
            github.com/satay-go/satay/internal/runs,
            github.com/satay-go/satay/internal/signals,
            github.com/satay-go/satay/internal/store,
            github.com/satay-go/satay/internal/values,
            github.com/satay-go/satay/internal/webhook,
          ]
        recovery:
          list-mode: lax
          files: ["${config-path}/internal/recovery/**", "!$test"]
          deny: *ours
          allow: [
            *journal, *redaction, *clock, *telemetry,
            github.com/satay-go/satay/internal/catalog,
            github.com/satay-go/satay/internal/flow,
            github.com/satay-go/satay/internal/machine,
            github.com/satay-go/satay/internal/runs,
            github.com/satay-go/satay/internal/signals,
            github.com/satay-go/satay/internal/starts,
            github.com/satay-go/satay/internal/store,
            github.com/satay-go/satay/internal/values,
          ]
        scheduler:
          list-mode: lax
          files: ["${config-path}/internal/scheduler/**", "!$test"]
          deny: *ours
          allow: [
            *journal, *redaction, *clock, *telemetry,
            github.com/satay-go/satay/internal/flow,
            github.com/satay-go/satay/internal/runs,
            github.com/satay-go/satay/internal/signals,
            github.com/satay-go/satay/internal/starts,
            github.com/satay-go/satay/internal/store,
          ]
        api:
          list-mode: lax
          files: ["${config-path}/internal/api/**", "!$test"]
          deny: *ours
          allow: [
            *journal, *redaction, *clock, *telemetry, *large,
            github.com/satay-go/satay$,
            github.com/satay-go/satay/internal/api,
            github.com/satay-go/satay/internal/calls,
            github.com/satay-go/satay/internal/catalog,
            github.com/satay-go/satay/internal/engine,
            github.com/satay-go/satay/internal/feeds,
            github.com/satay-go/satay/internal/flow,
            github.com/satay-go/satay/internal/hooks,
            github.com/satay-go/satay/internal/recovery,
            github.com/satay-go/satay/internal/runs,
            github.com/satay-go/satay/internal/signals,
            github.com/satay-go/satay/internal/starts,
            github.com/satay-go/satay/internal/store,
            github.com/satay-go/satay/internal/tally,
            github.com/satay-go/satay/internal/views,
            github.com/satay-go/satay/internal/webhook,
          ]
        engine:
          list-mode: lax
          files: ["${config-path}/internal/engine/**", "!$test"]
          deny:
            - pkg: github.com/satay-go/satay/internal/api
            - pkg: github.com/satay-go/satay/internal/cli
            - pkg: github.com/satay-go/satay/internal/server
        server:
          list-mode: lax
          files: ["${config-path}/internal/server/**", "!$test"]
          deny: *ours
          allow:
            - github.com/satay-go/satay$
            - github.com/satay-go/satay/examples
            - github.com/satay-go/satay/internal/
            - github.com/satay-go/satay/studio
        cli:
          list-mode: lax
          files: ["${config-path}/internal/cli/**", "!$test"]
          deny: *ours
          allow:
            - github.com/satay-go/satay/clients/go
            - github.com/satay-go/satay/internal/cli
            - github.com/satay-go/satay/internal/clock
            - github.com/satay-go/satay/internal/hooks/signature
            - github.com/satay-go/satay/internal/journal
            - github.com/satay-go/satay/internal/project
            - github.com/satay-go/satay/internal/tester
            - github.com/satay-go/satay/internal/values
            - github.com/satay-go/satay/internal/secrets
            - github.com/satay-go/satay/internal/telemetry
            - github.com/satay-go/satay/internal/redaction
            - github.com/satay-go/satay/internal/server
            - github.com/satay-go/satay/internal/store
            - github.com/satay-go/satay/internal/views
        tester:
          list-mode: lax
          files: ["${config-path}/internal/tester/**", "!$test"]
          deny: *ours
          allow: [
            *journal, *redaction, *clock,
            github.com/satay-go/satay/clients/go,
            github.com/satay-go/satay/internal/project,
            github.com/satay-go/satay/internal/server,
            github.com/satay-go/satay/internal/webhook,
          ]
        project:
          list-mode: lax
          files: ["${config-path}/internal/project/**", "!$test"]
          deny: *ours
          allow:
            - github.com/satay-go/satay/clients/
        main:
          list-mode: lax
          files: ["${config-path}/cmd/**", "!$test"]
          deny: *ours
          allow:
            - github.com/satay-go/satay/internal/server
            - github.com/satay-go/satay/internal/cli
        public-api-only:
          list-mode: lax
          files:
            - "${config-path}/bench/**"
            - "${config-path}/clients/**"
            - "${config-path}/docs/**"
            - "${config-path}/examples/**"
            - "${config-path}/studio/**"
            - "${config-path}/tests/**"
            - "!$test"
          deny: *ours
          allow:
            - github.com/satay-go/satay$
            - github.com/satay-go/satay/bench
            - github.com/satay-go/satay/clients
            - github.com/satay-go/satay/docs
            - github.com/satay-go/satay/examples
            - github.com/satay-go/satay/tests

formatters:
  enable:
    - gofmt

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

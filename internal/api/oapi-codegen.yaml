package: api
output: server.gen.go
generate:
  models: true
  echo-server: true
compatibility:
  always-prefix-enum-values: true
output-options:
  name-normalizer: ToCamelCaseWithInitialisms
  # Written by hand beside their handlers: Run embeds RunSummary, and a payload is passed on as the journal encodes it.
  exclude-schemas: [Run, EventPayload]

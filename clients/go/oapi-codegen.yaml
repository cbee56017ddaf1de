package: satay
output: client.gen.go
generate:
  models: true
  client: true
compatibility:
  always-prefix-enum-values: true
output-options:
  name-normalizer: ToCamelCaseWithInitialisms
  client-type-name: API
  overlay:
    path: overlay.yaml
  # These operations answer with pages and probes, which no program needs a client for.
  exclude-operation-ids: [getMetrics, getSpecYAML, getSpecJSON, getDocs]
  user-templates:
    # Decode does the work of this template's thousands of lines, and turns problem documents into errors.
    client-with-responses.tmpl: "{{ `` }}\n\n"

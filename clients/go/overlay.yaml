overlay: 1.0.0
info:
  title: What the Go client changes in openapi.yaml
  version: 1.0.0
actions:
  - description: A nil value is left out. Sent as null, it would replace a fork's input.
    target: $.components.schemas.Value
    update:
      x-omitempty: true
  - description: Members that a later service adds keep their digits too.
    target: $.components.schemas.EventPayload.additionalProperties
    remove: true
  - target: $.components.schemas.EventPayload
    update:
      additionalProperties: { $ref: "#/components/schemas/Value" }
  - description: The service takes one label or several; the client always sends a list.
    target: $.components.schemas.RunFilter.properties.label
    update:
      x-go-type: "[]string"
  - description: A filter is a value, and is left out if it is empty.
    target: $.components.schemas.RunFilter
    update:
      x-go-type-skip-optional-pointer: true
      x-omitzero: true
  - description: One status or several.
    target: $.components.schemas.RunFilter.properties.status
    update:
      x-go-type: Statuses
  - target: $.paths['/v1/runs'].get.parameters[?(@.name == 'status')]
    update:
      x-go-type-skip-optional-pointer: true
      schema: { x-go-type: Statuses }

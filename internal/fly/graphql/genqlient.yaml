schema: schema.graphql
operations: [operations.graphql]
generated: generated.go
package: graphql
bindings:
  JSON:
    type: encoding/json.RawMessage
  ISO8601DateTime:
    type: time.Time

schema: schema.graphql
operations: [operations.graphql]
generated: generated.go
package: graphql

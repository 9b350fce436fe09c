// Package graphql holds the provider's GraphQL operations and the code that genqlient makes of them.
package graphql

//go:generate go tool genqlient

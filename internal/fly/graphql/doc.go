// Package graphql holds the provider's GraphQL operations and the code that genqlient generates from them.
package graphql

//go:generate go tool genqlient

package fly

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/url"
)

// page is a reply that holds part of a list, and perhaps the cursor to the rest.
type page[T any] interface {
	Contents() (items []T, cursor string)
}

// bareList is a page that is only an array. Its cursor comes in a header.
type bareList[T any] []T

func (l bareList[T]) Contents() ([]T, string) { return l, "" }

// listAll returns the items of every page. It follows the cursor even after an empty page.
func listAll[T any, P page[T]](ctx context.Context, c *Client, first call) ([]T, error) {
	var all []T
	seen := map[string]bool{}
	for next := first; ; {
		var current P
		var headerCursor string
		next.read = func(r reply) error {
			headerCursor = r.nextCursor
			return into(&current)(r)
		}
		if err := c.do(ctx, next); err != nil {
			return nil, err
		}
		items, cursor := current.Contents()
		all = append(all, items...)
		if cursor = cmp.Or(cursor, headerCursor); cursor == "" {
			return all, nil
		}
		if seen[cursor] {
			path, _ := first.path() // The call has been sent, so its path is valid.
			return nil, fmt.Errorf("the pages of %s go round in a circle", first.describe(path))
		}
		seen[cursor] = true
		next.query = url.Values{"cursor": {cursor}}
		maps.Copy(next.query, first.query)
	}
}

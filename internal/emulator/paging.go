package emulator

import (
	"encoding/base64"
	"net/http"
	"slices"
	"strconv"
)

// ordinal is an object's position in order of creation. Cursors are made from it, so they stay
// valid when objects are added or deleted between pages.
type ordinal int

func (o ordinal) position() int { return int(o) }

type ordered interface{ position() int }

func sortByCreation[T ordered](items []T) {
	slices.SortFunc(items, func(a, b T) int { return a.position() - b.position() })
}

func cursorOf[T ordered](item T) string {
	return base64.RawURLEncoding.EncodeToString([]byte(strconv.Itoa(item.position())))
}

// pageAfter returns at most limit items after the cursor, or all if limit is 0.
func pageAfter[T ordered](items []T, cursor string, limit int) (page []T, more bool, err error) {
	if cursor != "" {
		decoded, _ := base64.RawURLEncoding.DecodeString(cursor)
		last, err := strconv.Atoi(string(decoded))
		if err != nil {
			return nil, false, invalid("invalid cursor")
		}
		first, _ := slices.BinarySearchFunc(items, last+1, func(item T, want int) int { return item.position() - want })
		items = items[first:]
	}
	if limit > 0 && len(items) > limit {
		return items[:limit], true, nil
	}
	return items, false, nil
}

// pageOf applies a REST call's limit and cursor, and returns the next cursor.
func pageOf[T ordered](s *Server, c *call, items []T, defaultLimit int) ([]T, string, error) {
	limit, err := c.intParam("limit", defaultLimit)
	if err != nil {
		return nil, "", err
	}
	page, more, err := pageAfter(items, c.Query.Get("cursor"), s.capPage(c, limit))
	if !more {
		return page, "", err
	}
	return page, cursorOf(page[len(page)-1]), nil
}

func (s *Server) capPage(c *call, limit int) int {
	if size := s.opts.PageSize; size > 0 && !c.direct && (limit == 0 || limit > size) {
		return size
	}
	return limit
}

// arrayReply answers with a bare array, whose cursor goes in a header.
func arrayReply[T any](items []T, next string) reply {
	answer := jsonReply(http.StatusOK, items)
	if next != "" {
		answer.header.Set("Fly-Next-Cursor", next)
	}
	return answer
}

// convert maps a slice. The result is never nil, so it encodes as an array.
func convert[T, U any](items []T, each func(T) U) []U {
	converted := make([]U, len(items))
	for i, item := range items {
		converted[i] = each(item)
	}
	return converted
}

func filter[T any](items []T, keep func(T) bool) []T {
	var kept []T
	for _, item := range items {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}

// find returns the first match, or nil.
func find[T any](items []*T, match func(*T) bool) *T {
	if i := slices.IndexFunc(items, match); i >= 0 {
		return items[i]
	}
	return nil
}

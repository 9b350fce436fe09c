package lifecycle

import "context"

// Memo holds the result of one lookup, which callers share. Its zero value is ready.
type Memo[T any] struct {
	fetching Lock
	fetched  bool
	value    T
	err      error
}

// Get calls fetch the first time, and afterwards returns the same result, even if that is an error.
func (m *Memo[T]) Get(ctx context.Context, fetch func(context.Context) (T, error)) (value T, err error) {
	release, err := m.fetching.Acquire(ctx)
	if err != nil {
		return value, err
	}
	defer release()
	if !m.fetched {
		m.value, m.err = fetch(ctx)
		m.fetched = true
	}
	return m.value, m.err
}

package deploy

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

const (
	// parallelism bounds the work that does not count against a budget.
	parallelism = 16
	// leaseParallelism is larger, because a lease is one quick request, and Fly limits those for each machine.
	leaseParallelism = 64
	// maxErrorsShown is small because one cause tends to fail many machines in the same way.
	maxErrorsShown = 3
)

// failures collects the errors of work that runs in parallel. Its zero value is empty.
type failures struct {
	mu  sync.Mutex
	all []error
}

func (f *failures) add(err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if nested, ok := err.(*manyErrors); ok { //nolint:errorlint // Only a list that nothing wraps can be merged.
		f.all = append(f.all, nested.all...)
	} else if err != nil {
		f.all = append(f.all, err)
	}
}

func (f *failures) err() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if len(f.all) == 0 {
		return nil
	}
	return &manyErrors{slices.Clone(f.all)}
}

// manyErrors shows the first few of its errors, and counts the rest.
type manyErrors struct{ all []error }

func (e *manyErrors) Error() string {
	var lines []string
	for _, err := range e.all[:min(len(e.all), maxErrorsShown)] {
		lines = append(lines, err.Error())
	}
	shown := strings.Join(lines, ".\n\nAlso: ")
	if rest := len(e.all) - maxErrorsShown; rest > 0 {
		return fmt.Sprintf("%s.\n\n%s failed too", shown, fly.Count(rest, "more machine"))
	}
	return shown
}

func (e *manyErrors) Unwrap() []error { return e.all }

// forAll works on every item, several at a time, whatever fails.
func forAll[T any](items []T, work func(T) error) error { return forAllUpTo(parallelism, items, work) }

func forAllUpTo[T any](limit int, items []T, work func(T) error) error {
	var running errgroup.Group
	running.SetLimit(limit)
	var failed failures
	for _, item := range items {
		running.Go(func() error {
			failed.add(work(item))
			return nil
		})
	}
	_ = running.Wait() // The errors are in failed.
	return failed.err()
}

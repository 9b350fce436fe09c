package driver

import (
	"errors"
	"maps"
	"slices"
	"sync"
)

// walk visits each address after those that it needs, and skips it if one of
// them failed. With a parallelism of 1 the order is always the same.
func walk(dependencies map[string][]string, parallelism int, visit func(address string) error) error {
	type nodeResult struct {
		done chan struct{}
		ok   bool
		err  error
	}
	visits := map[string]*nodeResult{}
	var order []string
	var add func(address string)
	add = func(address string) {
		if _, wanted := dependencies[address]; !wanted || visits[address] != nil {
			return
		}
		visits[address] = &nodeResult{done: make(chan struct{})}
		for _, dependency := range dependencies[address] {
			add(dependency)
		}
		order = append(order, address)
	}
	for _, address := range slices.Sorted(maps.Keys(dependencies)) {
		add(address)
	}

	slots := make(chan struct{}, max(parallelism, 1))
	run := func(address string) {
		this := visits[address]
		defer close(this.done)
		for _, dependency := range dependencies[address] {
			if earlier := visits[dependency]; earlier != nil {
				if <-earlier.done; !earlier.ok {
					return
				}
			}
		}
		slots <- struct{}{}
		defer func() { <-slots }()
		this.err = visit(address)
		this.ok = this.err == nil
	}
	var running sync.WaitGroup
	for _, address := range order {
		if parallelism > 1 {
			running.Go(func() { run(address) })
		} else {
			run(address)
		}
	}
	running.Wait()

	var failures []error
	for _, address := range order {
		failures = append(failures, visits[address].err)
	}
	return errors.Join(failures...)
}

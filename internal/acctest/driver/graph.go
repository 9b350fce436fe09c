package driver

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
)

// node is an operation on a resource. A replacement has two nodes, one to destroy and one to create.
type node struct {
	address string
	destroy bool
}

func (n node) String() string {
	if n.destroy {
		return n.address + " (destroy)"
	}
	return n.address
}

// compareNodes orders destroys first, and then by address.
func compareNodes(a, b node) int {
	switch {
	case a.destroy == b.destroy:
		return cmp.Compare(a.address, b.address)
	case a.destroy:
		return -1
	}
	return 1
}

// graph maps each node to the nodes that must succeed before it starts.
type graph map[node][]node

// configGraph returns a graph in which each configured resource waits for those that it refers to.
func configGraph(config *configuration) graph {
	g := graph{}
	for address := range config.resources {
		g[node{address: address}] = nil
	}
	for address, dependencies := range config.dependencies {
		for _, dependency := range dependencies {
			g.addEdge(node{address: dependency}, node{address: address})
		}
	}
	return g
}

// addEdge makes second wait for first. It does nothing unless both are in the graph.
func (g graph) addEdge(first, second node) {
	_, hasFirst := g[first]
	_, hasSecond := g[second]
	if hasFirst && hasSecond {
		g[second] = append(g[second], first)
	}
}

// sorted returns each node after those that it waits for. The same graph always has the same order.
func (g graph) sorted() ([]node, error) {
	order := make([]node, 0, len(g))
	added := make(map[node]bool, len(g))
	var add func(n node, path []node) error
	add = func(n node, path []node) error {
		if added[n] {
			return nil
		}
		if start := slices.Index(path, n); start >= 0 {
			return fmt.Errorf("dependency cycle: %v", path[start:])
		}
		for _, earlier := range slices.SortedFunc(slices.Values(g[n]), compareNodes) {
			if err := add(earlier, append(path, n)); err != nil {
				return err
			}
		}
		added[n] = true
		order = append(order, n)
		return nil
	}
	for _, n := range slices.SortedFunc(maps.Keys(g), compareNodes) {
		if err := add(n, nil); err != nil {
			return nil, err
		}
	}
	return order, nil
}

// walk calls visit for each node, and returns when all calls have ended. If a
// node fails, the nodes that wait for it are skipped and the others still run.
func (g graph) walk(parallelism int, visit func(node) error) error {
	order, err := g.sorted()
	if err != nil {
		return err
	}
	type outcome struct {
		done      chan struct{}
		succeeded bool
	}
	outcomes := make(map[node]*outcome, len(order))
	for _, n := range order {
		outcomes[n] = &outcome{done: make(chan struct{})}
	}

	semaphore := make(chan struct{}, max(parallelism, 1))
	run := func(n node) error {
		defer close(outcomes[n].done)
		for _, earlier := range g[n] {
			<-outcomes[earlier].done
			if !outcomes[earlier].succeeded {
				return nil
			}
		}
		semaphore <- struct{}{}
		defer func() { <-semaphore }()
		err := visit(n)
		outcomes[n].succeeded = err == nil
		return err
	}
	errs := make([]error, len(order))
	var running sync.WaitGroup
	for i, n := range order {
		if parallelism > 1 {
			running.Go(func() { errs[i] = run(n) })
		} else {
			errs[i] = run(n)
		}
	}
	running.Wait()
	return errors.Join(errs...)
}

package driver

import (
	"fmt"
	"strings"
)

const deposedMark = " (deposed "

// DeposedAddress returns the key, in State and in Actions, of a resource's nth deposed object. The first is 1.
// An object is deposed when create_before_destroy makes its successor, and stays in state until it is destroyed.
func DeposedAddress(address string, n int) string {
	return fmt.Sprintf("%s%s%d)", address, deposedMark, n)
}

// resourceOf returns the address of the resource that an object belongs to, whether or not it is deposed.
func resourceOf(address string) string {
	resource, _, _ := strings.Cut(address, deposedMark)
	return resource
}

func isDeposed(address string) bool { return strings.Contains(address, deposedMark) }

// unusedDeposedAddress returns a key under which a resource's current object can be deposed.
func (w *Workspace) unusedDeposedAddress(address string) string {
	for n := 1; ; n++ {
		deposed := DeposedAddress(address, n)
		if _, isUsed := w.State[deposed]; !isUsed {
			return deposed
		}
	}
}

// move gives an object another key in state, unless that key is taken.
func (w *Workspace) move(from, to string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	object, exists := w.State[from]
	_, isTaken := w.State[to]
	if exists && !isTaken {
		w.State[to] = object
		delete(w.State, from)
	}
}

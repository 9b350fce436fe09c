package deploy

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/retry"
)

func TestChoose(t *testing.T) {
	for name, c := range map[string]struct {
		machines []string
		// candidates and updating hold one letter for each machine.
		candidates, updating string
		limit                int
		want                 string
	}{
		"the first goes while there is room":          {[]string{"a", "b"}, "ab", "", 1, "a"},
		"an update under way uses the room":           {[]string{"a", "b"}, "b", "a", 1, ""},
		"and so does a member that is down":           {[]string{"a", "b crashed"}, "a", "", 1, ""},
		"but it is not counted twice":                 {[]string{"a", "b failing"}, "a", "b", 2, "a"},
		"one that is down goes first":                 {[]string{"a", "b failing"}, "ab", "", 2, "b"},
		"and needs no room":                           {[]string{"a", "b crashed"}, "b", "a", 1, "b"},
		"a stopped member uses no room":               {[]string{"a", "b stopped"}, "a", "", 1, "a"},
		"one that sleeps needs room, as it can serve": {[]string{"a", "b asleep"}, "b", "a", 1, ""},
		"one that we took down does":                  {[]string{"a", "b stopped unproven"}, "a", "", 1, ""},
		"unverified members go first":                 {[]string{"a", "b unproven", "c unproven"}, "abc", "", 1, "b"},
		"but they take turns, as they may serve":      {[]string{"b unproven", "c unproven"}, "c", "b", 1, ""},
	} {
		t.Run(name, func(t *testing.T) {
			request, updating := budgetRequest{limit: c.limit}, map[string]int{}
			for id := range strings.SplitSeq(c.candidates, "") {
				request.candidates = append(request.candidates, candidate{id: id})
			}
			for id := range strings.SplitSeq(c.updating, "") {
				updating[id] = c.limit
			}
			got := ""
			if admitted := choose(request, machinesOf(c.machines...), updating, time.Now()); admitted != nil {
				got = request.candidates[admitted.index].id
			}
			if got != c.want {
				t.Errorf("admitted %q, want %q", got, c.want)
			}
		})
	}
}

func TestFailuresBeyondTheFirstFewAreCounted(t *testing.T) {
	cause := errors.New("crashed")
	err := forAll([]int{1, 2, 3, 4, 5}, func(n int) error { return fmt.Errorf("machine %d %w", n, cause) })
	if text := err.Error(); strings.Count(text, "crashed") != 3 || !strings.HasSuffix(text, "2 more machines failed too") || !errors.Is(err, cause) {
		t.Errorf("got %q", text)
	}
}

func TestTheMembersAreReadWhileAnUpdateEnds(t *testing.T) {
	for name, c := range map[string]struct {
		release   func(*budget, fly.Machine)
		wantReads int
	}{
		"an update that worked needs no further read": {(*budget).finish, 2},
		"any other does": {func(b *budget, live fly.Machine) { b.release(live.ID) }, 3},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var b budget
				policy, healthy := retry.Policy{Timing: fly.DefaultTiming()}, machinesOf("a", "b")
				// The second read is made while a is still awaiting health.
				lists, reads := [][]fly.Machine{healthy, machinesOf("a unproven", "b"), healthy}, 0
				admit := func(id string) {
					read := func(context.Context) ([]fly.Machine, error) { reads++; return lists[reads-1], nil }
					if _, err := b.admit(t.Context(), policy, budgetRequest{candidates: []candidate{{id: id}}, limit: 1, read: read}); err != nil {
						t.Error(err)
					}
				}
				admit("a")
				var waiting sync.WaitGroup
				waiting.Go(func() { admit("b") })
				time.Sleep(time.Minute)
				b.expectRelease()
				time.Sleep(policy.Poll / 4)
				releasedAt := time.Now()
				c.release(&b, healthy[0])
				if waiting.Wait(); reads != c.wantReads || time.Since(releasedAt) > 0 {
					t.Errorf("b was admitted %s after the release and %d reads, want at once and %d", time.Since(releasedAt), reads, c.wantReads)
				}
			})
		})
	}
}

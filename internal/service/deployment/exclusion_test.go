package deployment_test

import (
	"maps"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

func TestTwoAppliesExcludeEachOtherWhileEveryMemberSleeps(t *testing.T) {
	t.Parallel()
	moments := map[string]func(*site, emulator.Request) bool{
		"at once":                   func(*site, emulator.Request) bool { return true },
		"at the release command":    func(s *site, _ emulator.Request) bool { return len(s.Fly.AllMachines(s.App)) > 4 },
		"at the update of a member": func(_ *site, request emulator.Request) bool { return isMachineUpdate(request) },
	}
	for name, secondBegins := range moments {
		t.Run(name, func(t *testing.T) {
			s := start(t)
			config := func(image string) string { return deployment(sleepyFile+quickRelease, image, inAms(3)) }
			s.tf.Must(config(v1))
			s.putAllToSleep()
			other := s.InProcess()
			other.State = maps.Clone(s.tf.State)

			var second sync.WaitGroup
			var secondErr error
			beginSecond := sync.OnceFunc(func() {
				second.Go(func() { _, secondErr = other.Apply(t.Context(), s.Config(config(v3))) })
			})
			s.Fly.SetFaults(func(request emulator.Request) *emulator.Fault {
				if secondBegins(s, request) {
					beginSecond()
				}
				// Slow writes leave the other apply time to slip in between them.
				if request.IsWrite() {
					time.Sleep(20 * time.Millisecond)
				}
				return nil
			})
			fewest := s.FewestAbleToServe("app", func() {
				_, err := s.tf.Apply(t.Context(), s.Config(config(v2)))
				second.Wait()
				s.Must(err)
				s.Must(secondErr)
			})

			order := s.imagesInTheOrderGiven()
			acctest.WantEqual(t, "the number of turns that the three images had", len(order), 3)
			for _, machine := range s.members("app") {
				acctest.WantEqual(t, "the image at the end", machine.ImageDigest, order[2])
			}
			acctest.WantEqual(t, "the fewest machines that could serve", fewest, 2)
		})
	}
}

// imagesInTheOrderGiven returns the digests that machines were given, with one entry for each run of the same digest.
func (s *site) imagesInTheOrderGiven() (digests []string) {
	last := map[string]string{}
	for _, event := range s.Fly.History(s.App) {
		if last[event.MachineID] != event.ImageDigest {
			last[event.MachineID] = event.ImageDigest
			digests = append(digests, event.ImageDigest)
		}
	}
	return slices.Compact(digests)
}

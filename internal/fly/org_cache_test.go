package fly

import (
	"context"
	"errors"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

func TestOrganizationLookups(t *testing.T) {
	slowly := after(20*time.Second, answerOK(anyReply))
	for name, test := range map[string]func(*testing.T){
		"are shared and remembered": func(t *testing.T) {
			client, server := stubbed(t, slowly)
			var callers sync.WaitGroup
			for range 5 {
				callers.Go(func() { equal(t, "error", errorOf(client.GetOrganization(t.Context(), "o")), nil) })
			}
			callers.Wait()
			equal(t, "ID", must(client.GetOrganization(t.Context(), "o"))(t).ID, "x")
			equal(t, "requests", len(server.requests()), 1)
		},
		"forget a failure": func(t *testing.T) {
			client, _ := stubbed(t, answer(401, ""), answerOK(anyReply))
			equal(t, "denied", IsDenied(errorOf(client.GetOrganization(t.Context(), "o"))), true)
			must(client.GetOrganization(t.Context(), "o"))(t)
		},
		"outlast a first caller who gives up": func(t *testing.T) {
			client, _ := stubbed(t, slowly)
			go func() { _, _ = client.TryOrganization(t.Context(), "o") }()
			synctest.Wait()
			must(client.GetOrganization(t.Context(), "o"))(t)
		},
		"let a later caller give up": func(t *testing.T) {
			client, _ := stubbed(t, slowly)
			go func() { _, _ = client.GetOrganization(t.Context(), "o") }()
			synctest.Wait()
			if _, err := client.TryOrganization(t.Context(), "o"); !errors.Is(err, context.DeadlineExceeded) {
				t.Errorf("got %v", err)
			}
		},
	} {
		t.Run(name, func(t *testing.T) { synctest.Test(t, test) })
	}
}

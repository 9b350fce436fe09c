package fly

import (
	"context"
	"errors"
	"net"
	"testing"
)

func TestARoutesFailureIsNotTheCalls(t *testing.T) {
	for name, cause := range map[string]error{
		"not found":  &APIError{Status: 200, Code: "NOT_FOUND", Message: "Could not find Organization", FromFly: true},
		"name taken": &APIError{Status: 200, Message: "name has already been taken", FromFly: true},
		"lost reply": &TransportError{Sent: true, Err: errIncompleteReply},
		"denied":     &APIError{Status: 401, FromFly: true},
		"cancelled":  context.Canceled,
	} {
		t.Run(name, func(t *testing.T) {
			client, server := stubbed(t, answerOK(anyReply))
			server.openErr = &net.OpError{Op: "open", Err: cause}
			err := client.ConfirmGone(t.Context(), "a", errorOf(client.CreateMachine(t.Context(), "a", MachineRequest{})))
			if !errors.Is(err, cause) || errors.Is(err, ErrGone) || MayHaveHappened(err) || IsNameTaken(err) || IsTransient(err) {
				t.Errorf("got %v", err)
			}
			equal(t, "text", err.Error(), server.openErr.Error())
			_, typed := errors.AsType[*net.OpError](err)
			equal(t, "the route's own type shows", typed, true)
			equal(t, "denied", IsDenied(err), name == "denied")
			equal(t, "requests", len(server.requests()), 0)
			// A tunnel needs GraphQL to open.
			must(client.GetOrganization(t.Context(), "o"))(t)
		})
	}
}

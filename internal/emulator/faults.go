package emulator

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"sync"
)

// FaultKind is a way in which a request can go wrong.
type FaultKind int

// The kinds of fault.
const (
	// Fault408 is the API timing out while talking to a host.
	Fault408 FaultKind = iota + 1
	// Fault429 is a rate limit. The request never takes effect.
	Fault429
	// Fault500 is a server error with a JSON body.
	Fault500
	// Fault502 is a proxy's error with an HTML body.
	Fault502
	// Fault503 is a server error with a JSON body.
	Fault503
	// Fault504 is a proxy's time-out with no body.
	Fault504
	// FaultDrop closes the connection without an answer.
	FaultDrop
	// FaultNoAnswer sends nothing until the client disconnects or the server closes.
	FaultNoAnswer
	// FaultCutOff closes the connection halfway through the body.
	FaultCutOff
	// FaultMalformed sends a whole body that is not valid JSON.
	FaultMalformed

	// FaultConcurrentUpdate is a 409 that says that another update of the machine is in
	// progress. The request never takes effect.
	FaultConcurrentUpdate
	// FaultInvalidMachineID is a 400 that calls a good machine ID invalid. The request never
	// takes effect.
	FaultInvalidMachineID
	// FaultOutcomeUnknown is a 400 for a create, which says that its outcome may be unknown.
	FaultOutcomeUnknown
)

// FaultKinds returns every kind of fault that any request can meet. It leaves out
// those from [FaultConcurrentUpdate] on, which Fly gives only for some routes.
func FaultKinds() []FaultKind {
	return []FaultKind{
		Fault408, Fault429, Fault500, Fault502, Fault503, Fault504,
		FaultDrop, FaultNoAnswer, FaultCutOff, FaultMalformed,
	}
}

// String returns a short name, suitable for a subtest.
func (k FaultKind) String() string {
	names := [...]string{
		"408", "429", "500", "502-html", "503", "504", "dropped", "no-answer", "cut-off", "malformed",
		"concurrent-update", "invalid-machine-id", "outcome-unknown",
	}
	if k < Fault408 || k > FaultOutcomeUnknown {
		return fmt.Sprintf("FaultKind(%d)", int(k))
	}
	return names[k-Fault408]
}

// Fault says how to break one request.
type Fault struct {
	Kind FaultKind
	// AfterEffect lets the request take effect, so that only its answer is lost. A cut-off or
	// malformed body has the real status if this is set, and 200 if not.
	AfterEffect bool
}

// String returns a short name, such as "503-after".
func (f Fault) String() string {
	if f.takesEffect() {
		return f.Kind.String() + "-after"
	}
	return f.Kind.String() + "-before"
}

func (f Fault) takesEffect() bool {
	return f.AfterEffect && f.Kind != Fault429 && f.Kind != FaultConcurrentUpdate && f.Kind != FaultInvalidMachineID
}

// SetFaults installs a function that picks the fault for each request, or nil to
// let it pass. It is called concurrently, and must not change the request's query,
// header or body. SetFaults(nil) ends all faults.
func (s *Server) SetFaults(choose func(Request) *Fault) {
	s.lock()
	defer s.unlock()
	s.faults = choose
}

// Storm returns a function for [Server.SetFaults] that breaks the given share
// of requests, from 0 to 1, with faults of all [FaultKinds], before and after their
// effect. A seed always gives the same sequence.
func Storm(seed uint64, rate float64) func(Request) *Fault {
	var mu sync.Mutex
	random := rand.New(rand.NewPCG(seed, 0)) //nolint:gosec // The faults must be reproducible from the seed.
	kinds := FaultKinds()
	return func(Request) *Fault {
		mu.Lock()
		defer mu.Unlock()
		if random.Float64() >= rate {
			return nil
		}
		kind := kinds[random.IntN(len(kinds))]
		return &Fault{Kind: kind, AfterEffect: random.IntN(2) == 0 && kind != Fault429}
	}
}

// faultReply returns the reply that the client gets in place of answer. If the request never
// ran, answer is the zero reply.
func (s *Server) faultReply(answer reply, kind FaultKind) reply {
	switch kind {
	case Fault408:
		return errorReply(hostTimeout())
	case Fault429:
		return s.tooManyRequests()
	case Fault500:
		return errorReply(newAPIError(http.StatusInternalServerError, "internal: server error"))
	case Fault502:
		return badGateway()
	case Fault503:
		return errorReply(newAPIError(http.StatusServiceUnavailable, "unavailable: service unavailable"))
	case Fault504:
		return reply{status: http.StatusGatewayTimeout}
	case FaultConcurrentUpdate:
		return errorReply(newAPIError(http.StatusConflict, "aborted: machine is replacing: concurrent update in progress"))
	case FaultInvalidMachineID:
		return errorReply(newAPIError(http.StatusBadRequest, "invalid machine ID"))
	case FaultOutcomeUnknown:
		return errorReply(newAPIError(http.StatusBadRequest, "failed to run the command (command_capacity); its outcome may be unknown"))
	case FaultCutOff, FaultMalformed:
		if len(answer.body) == 0 {
			answer = okReply()
		}
		answer.cutOff = kind == FaultCutOff
		if kind == FaultMalformed {
			answer.body = append(answer.body[:len(answer.body)/2], "\x00<"...)
		}
		return answer
	default:
		return reply{}
	}
}

func badGateway() reply {
	return textReply(http.StatusBadGateway, "text/html",
		"<html>\n<head><title>502 Bad Gateway</title></head>\n<body><h1>502 Bad Gateway</h1></body>\n</html>\n")
}

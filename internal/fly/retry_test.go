package fly

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestWhatIsRepeated(t *testing.T) {
	ref := MachineRef{App: "a", ID: "m"}
	type send = func(context.Context, *Client) error
	onceOnly := map[string]send{
		"CreateApp":          func(x context.Context, c *Client) error { return c.CreateApp(x, "a", "o", "", "") },
		"CreateMachine":      func(x context.Context, c *Client) error { return errorOf(c.CreateMachine(x, "a", MachineRequest{})) },
		"UpdateMachine":      func(x context.Context, c *Client) error { return errorOf(c.UpdateMachine(x, ref, MachineRequest{})) },
		"RestartMachine":     func(x context.Context, c *Client) error { return c.RestartMachine(x, ref) },
		"Exec":               func(x context.Context, c *Client) error { return errorOf(c.Exec(x, ref, nil, time.Second)) },
		"CreateVolume":       func(x context.Context, c *Client) error { return errorOf(c.CreateVolume(x, "a", VolumeRequest{})) },
		"ExtendVolume":       func(x context.Context, c *Client) error { return errorOf(c.ExtendVolume(x, "a", "v", 2)) },
		"CreateSnapshot":     func(x context.Context, c *Client) error { return c.CreateSnapshot(x, "a", "v") },
		"AllocateIP":         func(x context.Context, c *Client) error { return errorOf(c.AllocateIP(x, "a", IPRequest{})) },
		"RequestCertificate": func(x context.Context, c *Client) error { return errorOf(c.RequestCertificate(x, "a", "h")) },
		"UploadCertificate":  func(x context.Context, c *Client) error { return errorOf(c.UploadCertificate(x, "a", "h", "", "")) },
		"AddPeer":            func(x context.Context, c *Client) error { return errorOf(c.AddPeer(x, PeerRequest{})) },
	}
	repeatable := map[string]send{
		"GetMachine":      func(x context.Context, c *Client) error { return errorOf(c.GetMachine(x, "a", "m")) },
		"ListIPs":         func(x context.Context, c *Client) error { return errorOf(c.ListIPs(x, "a")) },
		"StopMachine":     func(x context.Context, c *Client) error { return c.StopMachine(x, ref) },
		"DeleteMachine":   func(x context.Context, c *Client) error { return c.DeleteMachine(x, ref) },
		"AcquireLease":    func(x context.Context, c *Client) error { return errorOf(c.AcquireLease(x, ref, "")) },
		"WriteSecrets":    func(x context.Context, c *Client) error { return errorOf(c.WriteSecrets(x, "a", nil, nil)) },
		"GetOrganization": func(x context.Context, c *Client) error { return errorOf(c.GetOrganization(x, "o")) },
	}
	ambiguous := map[string]http.HandlerFunc{
		"408":       answer(408, `{"error":"deadline_exceeded"}`),
		"500":       answer(500, `{"error":"internal"}`),
		"502":       answer(502, "<html>"),
		"503":       answer(503, ""),
		"504":       answer(504, ""),
		"dropped":   raw(""),
		"no answer": silence,
		"cut off":   raw("HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\n{}"),
		"malformed": answerOK(`{"id":`),
	}
	inBubble := func(name string, test func(*testing.T)) { t.Run(name, func(t *testing.T) { synctest.Test(t, test) }) }
	for atMostOnce, calls := range map[bool]map[string]send{true: onceOnly, false: repeatable} {
		for name, send := range calls {
			for failure, fail := range ambiguous {
				inBubble(name+"/"+failure, func(t *testing.T) {
					client, server := stubbed(t, fail, answerOK(anyReply))
					err, sent := send(t.Context(), client), len(server.requests())
					if atMostOnce && (sent != 1 || !MayHaveHappened(err)) || !atMostOnce && (sent != 2 || err != nil) {
						t.Errorf("%d requests, then %v", sent, err)
					}
				})
			}
			inBubble(name+"/429", func(t *testing.T) {
				client, server := stubbed(t, answer(429, "rate limit exceeded"), answerOK(anyReply))
				succeed(t, send(t.Context(), client))
				equal(t, "requests", len(server.requests()), 2)
			})
			inBubble(name+"/before it left", func(t *testing.T) {
				client, server := stubbed(t, answerOK(anyReply))
				var dials atomic.Int32
				server.beforeDial = func(context.Context) error {
					if dials.Add(1) == 1 {
						return errors.New("connection refused")
					}
					return nil
				}
				succeed(t, send(t.Context(), client))
				equal(t, "dials", dials.Load(), 2)
			})
			inBubble(name+"/refused", func(t *testing.T) {
				client, server := stubbed(t, answer(401, `{"error":"no"}`), answerOK(anyReply))
				if err := send(t.Context(), client); err == nil || MayHaveHappened(err) || len(server.requests()) != 1 {
					t.Errorf("%d requests, then %v", len(server.requests()), err)
				}
			})
		}
	}
}

func TestRetriesAreBoundedAndBackOff(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, server := stubbed(t, answer(503, ""))
		client.options.MaxRetries = 10
		_, err := client.GetApp(t.Context(), "a")
		if !HasStatus(err, 503) || !strings.Contains(err.Error(), "11 tries") {
			t.Errorf("got %v", err)
		}
		requests, timing := server.requests(), client.Timing()
		equal(t, "requests", len(requests), client.MaxRetries()+1)
		for i := 1; i < len(requests); i++ {
			pause, middle := requests[i].at.Sub(requests[i-1].at), min(timing.RetryMin<<(i-1), timing.RetryMax)
			if pause < middle/2 || pause > middle*3/2 {
				t.Errorf("pause %d is %s, too far from %s", i, pause, middle)
			}
		}
	})
}

func TestACreateThatNeverLeftDidNotHappen(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, server := stubbed(t, answerOK(""))
		server.beforeDial = func(context.Context) error { return errors.New("connection refused") }
		if err := client.CreateApp(t.Context(), "a", "o", "", ""); !IsTransient(err) || MayHaveHappened(err) {
			t.Errorf("got %v", err)
		}
	})
}

func TestALongPollIsNotRepeatedOrCutShort(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, server := stubbed(t, after(DefaultRequestTimeout+time.Second, answer(408, `{"error":"deadline_exceeded"}`)))
		equal(t, "not yet", HasStatus(client.WaitMachine(t.Context(), "a", "m", "v1", StateStopped), 408), true)
		equal(t, "requests", len(server.requests()), 1)
		equal(t, "query", server.requests()[0].target.RawQuery, "instance_id=v1&state=stopped&timeout=30&version=v1")
	})
}

func TestRetryAfter(t *testing.T) {
	for name, c := range map[string]struct {
		status int
		header string
		want   time.Duration
	}{
		"seconds":       {429, "7", 7 * time.Second},
		"date":          {429, "Sat, 01 Jan 2000 00:00:09 GMT", 9 * time.Second}, // synctest's clock starts at midnight
		"past date":     {429, "Fri, 31 Dec 1999 00:00:00 GMT", time.Second},
		"too long":      {429, "86400", maxRetryAfter},
		"nonsense":      {429, "-5", time.Second},
		"with an error": {503, "7", 7 * time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				client, _ := stubbed(t, answer(c.status, "", "Retry-After", c.header), answerOK(anyReply))
				started := time.Now()
				must(client.GetApp(t.Context(), "a"))(t)
				equal(t, "pause", time.Since(started), c.want)
			})
		})
	}
}

func TestCancellationEndsEveryWait(t *testing.T) {
	const delay = 50 * time.Millisecond
	for name, c := range map[string]struct {
		handler http.HandlerFunc
		retries int
	}{
		"backoff":      {answer(503, ""), 1},
		"pacing":       {answer(429, ""), 1},
		"Retry-After":  {answer(429, "", "Retry-After", "30"), 1},
		"request":      {silence, 1},
		"last request": {silence, 0},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				client, _ := stubbed(t, c.handler)
				client.options.MaxRetries = c.retries
				started := time.Now()
				_, err := client.GetApp(cancelledAfter(t, delay), "a")
				if !errors.Is(err, context.Canceled) || strings.Contains(err.Error(), "gave up") {
					t.Errorf("got %v", err)
				}
				equal(t, "time", time.Since(started), delay)
			})
		})
	}
}

package emulator_test

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"reflect"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

const (
	web      = "/v1/apps/web"
	machines = web + "/machines"
	nginx    = `{"image":"nginx"}`
	// frozen is a boot time so long that nothing finishes during a test.
	frozen = time.Hour
)

// fly is an emulator with the app "web", and an HTTP client for it.
type fly struct {
	*emulator.Server
	t      *testing.T
	base   string
	client *http.Client
	header http.Header
}

func start(t *testing.T, opts emulator.Options) fly {
	t.Helper()
	s := must(emulator.Start(opts))
	t.Cleanup(s.Close)
	must(s.SeedApp(emulator.App{Name: "web"}))
	transport := pick[http.RoundTripper](opts.InMemory, &http.Transport{}, s.Transport())
	return fly{s, t, s.URL(), &http.Client{Transport: transport}, http.Header{"Authorization": {"Bearer user"}}}
}

// simulate runs a test in memory and on a fake clock. Unless the options say otherwise, a boot
// takes a second.
func simulate(t *testing.T, opts emulator.Options, test func(f fly)) {
	t.Helper()
	opts.InMemory, opts.BootTime = true, cmp.Or(opts.BootTime, time.Second)
	synctest.Test(t, func(t *testing.T) { test(start(t, opts)) })
}

// withAndWithoutQuirks runs a test with no quirks, and again with all of them.
func withAndWithoutQuirks(t *testing.T, test func(f fly, other bool)) {
	t.Run("usual", func(t *testing.T) { test(start(t, emulator.Options{}), false) })
	t.Run("other", func(t *testing.T) { test(start(t, emulator.Options{Quirks: emulator.OtherAnswers()}), true) })
}

func pick[T any](other bool, usual, otherwise T) T {
	if other {
		return otherwise
	}
	return usual
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (f fly) check(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f fly) refused(err error, text string) {
	f.t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		f.t.Fatalf("got the error %v, want one with %q", err, text)
	}
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("got %v, want %v", got, want)
	}
}

func (f fly) with(header, value string) fly {
	f.header = f.header.Clone()
	f.header.Set(header, value)
	return f
}

func (f fly) as(token string) fly { return f.with("Authorization", "Bearer "+token) }

type answer struct {
	t      *testing.T
	status int
	header http.Header
	body   string
}

func (f fly) try(ctx context.Context, method, path, body string) (answer, error) {
	request := must(http.NewRequestWithContext(ctx, method, f.base+path, strings.NewReader(body)))
	request.Header = f.header.Clone()
	response, err := f.client.Do(request)
	if err != nil {
		return answer{}, err
	}
	defer response.Body.Close()
	read, err := io.ReadAll(response.Body)
	return answer{f.t, response.StatusCode, response.Header, string(read)}, err
}

func (f fly) send(method, path, body string) answer {
	f.t.Helper()
	a, err := f.try(f.t.Context(), method, path, body)
	f.check(err)
	return a
}

func (f fly) get(path string) answer        { return f.send(http.MethodGet, path, "") }
func (f fly) post(path, body string) answer { return f.send(http.MethodPost, path, body) }
func (f fly) put(path, body string) answer  { return f.send(http.MethodPut, path, body) }
func (f fly) delete(path string) answer     { return f.send(http.MethodDelete, path, "") }

func (f fly) query(query string) answer {
	return f.post("/graphql", `{"query":`+quote(query)+`}`)
}

func quote(text string) string { return string(must(json.Marshal(text))) }

// is checks the status, and that the body has each of the texts.
func (a answer) is(status int, texts ...string) answer {
	a.t.Helper()
	if a.status != status {
		a.t.Fatalf("got status %d, want %d: %s", a.status, status, a.body)
	}
	for _, text := range texts {
		if !strings.Contains(a.body, text) {
			a.t.Fatalf("%s is not in %s", text, a.body)
		}
	}
	return a
}

func (a answer) lacks(text string) answer {
	a.t.Helper()
	if strings.Contains(a.body, text) {
		a.t.Fatalf("%s is in %s", text, a.body)
	}
	return a
}

// at returns the JSON under a path of keys, with a string's quotes taken off.
func (a answer) at(keys ...string) string {
	value := json.RawMessage(a.body)
	for _, key := range keys {
		value = decode[map[string]json.RawMessage](string(value))[key]
	}
	return strings.Trim(string(value), `"`)
}

func decode[T any](text string) (value T) {
	err := json.Unmarshal([]byte(text), &value)
	return must(value, err)
}

func sameJSON(t *testing.T, got, want string) {
	t.Helper()
	if !reflect.DeepEqual(decode[any](got), decode[any](want)) {
		t.Fatalf("got  %s\nwant %s", got, want)
	}
}

// launch creates a machine, waits for a stable state, and returns its ID and path.
func (f fly) launch(config string) (id, path string) {
	f.t.Helper()
	id = f.post(machines, `{"config":`+config+`}`).is(200).at("id")
	f.Settle()
	return id, machines + "/" + id
}

// seed adds a machine in the given state, and returns its ID and path.
func (f fly) seed(state, config string) (id, path string) {
	id = must(f.SeedMachine("web", emulator.Machine{State: state, Config: []byte(config)})).ID
	return id, machines + "/" + id
}

// only returns the app's only machine, once its state is stable.
func (f fly) only() emulator.Machine {
	f.t.Helper()
	f.Settle()
	all := f.AllMachines("web")
	equal(f.t, len(all), 1)
	return all[0]
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !holds(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("never happened: %s", what)
		}
	}
}

package main

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"
)

const childVariable = "EMULATOR_TEST_CHILD"

// TestMain doubles as the command that the emulator runs.
func TestMain(m *testing.M) {
	switch os.Getenv(childVariable) {
	case "report":
		fmt.Printf("%s access=%q graphql=%t\n", regions(os.Getenv("FLY_HTTP_ENDPOINT"), os.Getenv("FLY_API_TOKEN")),
			os.Getenv("FLY_ACCESS_TOKEN"), os.Getenv("FLY_GRAPHQL_ENDPOINT") == os.Getenv("FLY_HTTP_ENDPOINT")+"/graphql")
		os.Exit(7)
	case "linger":
		fmt.Println("ready")
		time.Sleep(time.Minute)
	default:
		m.Run()
	}
}

// regions returns the start of the region list, or what went wrong.
func regions(endpoint, token string) string {
	request, err := http.NewRequestWithContext(context.Background(), http.MethodGet, endpoint+"/v1/platform/regions", nil) //nolint:gosec // The endpoint is the test's own emulator.
	if err != nil {
		return err.Error()
	}
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := new(http.Transport).RoundTrip(request)
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	start, _ := io.ReadAll(io.LimitReader(response.Body, 10))
	return string(start)
}

// background starts the emulator and returns its first line of output.
func background(t *testing.T, args ...string) (line string, signals chan os.Signal, code chan int) {
	t.Helper()
	signals, code = make(chan os.Signal), make(chan int, 1)
	output, stdout := io.Pipe()
	go func() {
		code <- run(args, signals, stdout, io.Discard)
		_ = stdout.Close()
	}()
	line, err := bufio.NewReader(output).ReadString('\n')
	if err != nil {
		t.Fatal(err)
	}
	return strings.TrimSpace(line), signals, code
}

func TestServesUntilInterrupted(t *testing.T) {
	address, signals, code := background(t, "-other-answers", "-boot-time", "1s", "-latency", "1ms", "-rate-limits")
	if got := regions(address, "any"); got != `{"regions"` {
		t.Errorf("%s answered %s", address, got)
	}
	signals <- os.Interrupt
	if got := <-code; got != 0 {
		t.Errorf("exit code %d", got)
	}
}

func TestRunsACommand(t *testing.T) {
	t.Setenv(childVariable, "report")
	t.Setenv("FLY_ACCESS_TOKEN", "the-users-own")
	var stdout bytes.Buffer
	code := run([]string{"--", os.Args[0]}, nil, &stdout, io.Discard)
	if want := `{"Regions" access="" graphql=true` + "\n"; code != 7 || stdout.String() != want {
		t.Errorf("got %d and %q, want 7 and %q", code, &stdout, want)
	}
}

func TestPassesOnTerminationButNotInterrupts(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows cannot send signals")
	}
	t.Setenv(childVariable, "linger")
	_, signals, code := background(t, "--", os.Args[0])
	signals <- os.Interrupt
	signals <- syscall.SIGTERM
	if got, want := <-code, 128+int(syscall.SIGTERM); got != want {
		t.Errorf("exit code %d, want %d", got, want)
	}
}

func TestFailures(t *testing.T) {
	for args, want := range map[string]int{
		"-unknown":             2,
		"-latency -1s":         1,
		"-pull-time -1s":       1,
		"-autostop-after -1s":  1,
		"-listen nonsense":     1,
		"-- ./no-such-command": 127,
	} {
		var stderr bytes.Buffer
		if got := run(strings.Fields(args), nil, io.Discard, &stderr); got != want || !strings.Contains(stderr.String(), "fly-emulator") {
			t.Errorf("%s: got %d and %q, want %d and a message", args, got, &stderr, want)
		}
	}
}

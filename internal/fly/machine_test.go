package fly

import "testing"

func TestOnlyAnExitWithNoSignOfFailureIsClean(t *testing.T) {
	for exit, want := range map[string]string{
		`{}`: "",
		`{"exit_code":0,"guest_exit_code":0,"signal":-1,"guest_signal":-1,"error":""}`: "",
		`{"exit_code":2}`:                          "crashed with exit code 2",
		`{"exit_code":-1}`:                         "crashed with exit code -1",
		`{"guest_exit_code":3}`:                    "crashed with exit code 3",
		`{"signal":9,"guest_signal":-1}`:           "was killed by signal 9",
		`{"signal":-1,"guest_signal":11}`:          "was killed by signal 11",
		`{"exit_code":139,"guest_signal":11}`:      "crashed with exit code 139, and was killed by signal 11",
		`{"error":"no such\nfile"}`:                "ended with the error: no such file",
		`{"exit_code":1,"guest_error":"no mount"}`: "crashed with exit code 1, and ended with the error: no mount",
		`{"oom_killed":true,"exit_code":137}`:      "ran out of memory and was killed (exit code 137); raise memory",
		`{"oom_killed":true}`:                      "ran out of memory and was killed; raise memory",
	} {
		got := decoded[Exit](t, exit)
		equal(t, "the cause of "+exit, got.Cause(), want)
		equal(t, exit+" is a crash", got.IsCrash(), want != "")
		got.RequestedStop = true
		equal(t, exit+" is a crash when it was requested", got.IsCrash(), false)
	}
}

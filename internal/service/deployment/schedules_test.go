package deployment_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/flyctl"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

const daily = `schedules = { worker = "daily" }`

func (s *site) scheduledRuns() []emulator.Command {
	s.Fly.Settle()
	return slices.DeleteFunc(s.Fly.Commands(s.App), func(c emulator.Command) bool { return !c.IsScheduled })
}

func (s *site) workers() []emulator.Machine {
	s.Fly.Settle()
	return slices.DeleteFunc(s.Fly.Machines(s.App), func(m emulator.Machine) bool { return m.Metadata[fly.ProcessGroupKey] != "worker" })
}

// wantNextRun fails the test unless there have been so many runs, and Fly can start one more, in an image.
func (s *site) wantNextRun(earlier int, image string) {
	s.t.Helper()
	acctest.WantEqual(s.t, "the runs so far", len(s.scheduledRuns()), earlier)
	s.Must(s.Fly.RunSchedule(s.App, acctest.Only(s.t, s.workers()).ID))
	acctest.WantEqual(s.t, "the next run's image", s.scheduledRuns()[earlier].ImageDigest, s.Fly.ImageDigest(image))
}

// deploySlowJob deploys a scheduled worker whose runs last until the test ends them, and ends the first.
func (s *site) deploySlowJob() (file string, worker emulator.Machine) {
	s.t.Helper()
	file = strings.Replace(shop, "bin/worker", "sleep 3600", 1)
	s.tf.Must(deployment(file, v1, daily))
	worker = acctest.Only(s.t, s.workers())
	s.Must(s.Succeed(worker.ID))
	return file, worker
}

func TestAScheduledGroupGetsEachReleaseWithoutARun(t *testing.T) {
	bothAnswers(t, func(s *site) {
		s.tf.Must(deployment(shop, v1, daily))
		runs := 1
		for i, strategy := range []string{"rolling", "canary", "bluegreen", "immediate"} {
			image := []string{v2, v3}[i%2]
			config := deployment(withDeploy(shop, "strategy = '"+strategy+"'"), image, daily)
			acctest.WantNoText(s.t, strings.Join(s.tf.Must(config).Warnings, "\n"), "was not tried")
			s.wantNextRun(runs, image)
			s.tf.WantPlan(config, nil)
			runs++
		}
		s.tf.MustFail(deployment(strings.Replace(shop, `release_command = "bin/migrate"`, "", 1), crashing, daily), "rolled back")
		s.wantNextRun(runs, v3)
	})
}

func TestADeployWaitsForAScheduledRun(t *testing.T) {
	s := start(t)
	slow, worker := s.deploySlowJob()
	s.Must(s.Fly.RunSchedule(s.App, worker.ID))
	s.Fly.Settle()
	s.tf.WantPlan(deployment(slow, v1, daily), nil)
	s.tf.MustFail(deployment(slow, v2, daily, `timeouts { update = "3s" }`), "scheduled run is not interrupted")

	s.Fly.SetFaults(func(request emulator.Request) *emulator.Fault {
		if strings.HasSuffix(request.Path, worker.ID+"/wait") {
			_ = s.Succeed(worker.ID) // Only the first wait finds it running.
		}
		return nil
	})
	s.tf.Must(deployment(slow, v2, daily))
	runs := s.scheduledRuns()
	acctest.WantEqual(t, "the runs, and whether the last ended by itself", []bool{len(runs) == 2, runs[1].Succeeded}, []bool{true, true})
	acctest.WantEqual(t, "the image", acctest.Only(t, s.workers()).ImageDigest, s.Fly.ImageDigest(v2))
}

func TestARunThatBeginsBetweenTwoTriesOfAnUpdateIsNotInterrupted(t *testing.T) {
	s := start(t)
	slow, worker := s.deploySlowJob()
	s.Fly.Settle()

	var wasRefused atomic.Bool
	s.Fly.SetFaults(func(request emulator.Request) *emulator.Fault {
		isUpdate := request.Method == http.MethodPost && strings.HasSuffix(request.Path, worker.ID)
		if isUpdate && !wasRefused.Swap(true) {
			s.Must(s.Fly.RunSchedule(s.App, worker.ID))
			return &emulator.Fault{Kind: emulator.Fault429}
		}
		if strings.HasSuffix(request.Path, worker.ID+"/wait") {
			_ = s.Succeed(worker.ID) // Only a wait for the run finds it running.
		}
		return nil
	})
	s.tf.Must(deployment(slow, v2, daily))
	runs := s.scheduledRuns()
	acctest.WantEqual(t, "the runs", len(runs), 2)
	acctest.WantEqual(t, "the last run ended by itself", runs[1].Succeeded, true)
	acctest.WantEqual(t, "the image", acctest.Only(t, s.workers()).ImageDigest, s.Fly.ImageDigest(v2))
}

func TestAGroupGetsAndLosesASchedule(t *testing.T) {
	bothAnswers(t, func(s *site) {
		s.tf.Must(deployment(shop, v1))
		acctest.WantEqual(s.t, "the worker and its standby", len(s.workers()), 2)
		s.wantNoRestart(func() { s.tf.Must(deployment(shop, v1, daily)) }, "web")
		s.wantNextRun(1, v1)
		s.tf.Must(deployment(shop, v1, `schedules = { worker = "hourly" }`))
		acctest.WantEqual(s.t, "the schedule", configOf(s.t, acctest.Only(s.t, s.workers())).JSON().String("schedule"), "hourly")
		s.wantNextRun(2, v1)

		s.tf.Must(deployment(shop, v1))
		s.wantFleet(v1, "web iad", "web iad", "worker iad")
		s.tf.WantPlan(deployment(shop, v1), nil)
	})
}

func TestFlyctlKeepsWorkingOnAScheduledGroup(t *testing.T) {
	s := start(t)
	const ignoring = "lifecycle { ignore_changes = [image, config] }"
	s.tf.Must(deployment(shop, v1, daily, ignoring))
	s.Must(s.flyDeploy(strings.Replace(shop, "first-value", "from CI", 1), flyctl.Options{Image: v2}))
	s.tf.Must(deployment(shop, v1, daily, ignoring))
	s.wantNextRun(1, v2)

	s.tf.Must(deployment(shop, v1, `schedules = { worker = "weekly" }`, ignoring))
	worker := acctest.Only(t, s.workers())
	acctest.WantEqual(t, "the worker", []string{configOf(t, worker).JSON().String("schedule"), worker.Env["MODE"]}, []string{"weekly", "from CI"})
	s.tf.Must(deployment(shop, v1, ignoring))
	acctest.WantEqual(t, "the worker runs", acctest.Only(t, s.workers()).Healthy, true)
}

func TestASchedulesMistakesAreRefused(t *testing.T) {
	s := start(t)
	s.tf.MustRefuse(deployment(shop, v1, `schedules = { workers = "daily" }`), "Its groups are web, worker")
	s.tf.MustRefuse(deployment(shop, v1, `schedules = { web = "daily" }`), "has a service")
	s.tf.MustRefuse(deployment(shop+"[[restart]]\nprocesses = ['worker']\npolicy = 'always'\n", v1, daily), `"always"`)
	s.tf.MustRefuse(deployment(shop, v1, `schedules = { worker = "0 3 * * *" }`), "hourly")
	s.tf.Must(deployment(shop, v1, "scale = { worker = { iad = 2 } }"))
	s.tf.WantWarning(deployment(shop, v1, daily), "keeps its 2 machines")
}

// addCredential applies a configuration with a bucket's key added, and returns it with another key.
func (s *site) addCredential(config string) (rotated string) {
	s.t.Helper()
	config += "resource \"fly_secrets\" \"s\" {\napp = \"$APP\"\nvalues = { KEY = \"tsec_first\" }\n}\n"
	_, err := s.tf.Apply(s.t.Context(), s.Config(config))
	s.Must(err)
	s.tf.Must(config) // The deployment has now noticed the secret.
	return strings.Replace(config, "tsec_first", "tsec_second", 1)
}

func TestANewCredentialDoesNotWaitForAnotherMachinesRun(t *testing.T) {
	s := start(t)
	config := deployment(strings.Replace(shop, "bin/worker", "sleep 3600", 1), v1, daily, "scale = { worker = { iad = 2 } }")
	s.tf.Must(config)
	for _, worker := range s.workers() {
		s.Must(s.Succeed(worker.ID))
	}
	rotated := s.addCredential(config)
	workers := s.workers()
	for _, worker := range workers {
		s.Must(s.Fly.RunSchedule(s.App, worker.ID))
	}
	s.Fly.Settle()

	// The run that is waited for first ends only when the other machine is updated.
	var slowest atomic.Pointer[string]
	s.Fly.SetFaults(func(request emulator.Request) *emulator.Fault {
		for i, worker := range workers {
			other := workers[1-i].ID
			if strings.HasSuffix(request.Path, worker.ID+"/wait") && slowest.CompareAndSwap(nil, &worker.ID) {
				s.Must(s.Succeed(other))
			}
			if request.Method == http.MethodPost && strings.HasSuffix(request.Path, worker.ID) && other == *slowest.Load() {
				s.Must(s.Succeed(other))
			}
		}
		return nil
	})
	s.tf.Must(strings.Replace(rotated, "values =", "timeouts { update = \"1m\" }\nvalues =", 1))
	for i, worker := range s.workers() {
		acctest.WantEqual(t, "the machine has a new version", worker.InstanceID != workers[i].InstanceID, true)
	}
}

func TestANewCredentialReachesTheWebMachinesWhileManyJobsRun(t *testing.T) {
	s := start(t)
	// These are more jobs than a restart works on at once.
	config := deployment(strings.Replace(shop, "bin/worker", "sleep 3600", 1), v1, daily, "scale = { worker = { iad = 48 } }")
	s.tf.Must(config)
	workers, web := s.workers(), s.members("web")
	endRuns := func() {
		for _, worker := range workers {
			s.Must(s.Succeed(worker.ID))
		}
	}
	endRuns()
	rotated := s.addCredential(config)
	for _, worker := range workers {
		s.Must(s.Fly.RunSchedule(s.App, worker.ID))
	}
	s.Fly.Settle()

	// The runs end only when a web machine is updated.
	var once sync.Once
	s.Fly.SetFaults(func(request emulator.Request) *emulator.Fault {
		if request.Method == http.MethodPost && slices.ContainsFunc(web, func(m emulator.Machine) bool { return strings.HasSuffix(request.Path, m.ID) }) {
			once.Do(endRuns)
		}
		return nil
	})
	s.tf.Must(strings.Replace(rotated, "values =", "timeouts { update = \"1m\" }\nvalues =", 1))
	for i, machine := range s.members("web") {
		acctest.WantEqual(t, "the machine has a new version", machine.InstanceID != web[i].InstanceID, true)
	}
}

func TestANewCredentialWaitsForAScheduledRunWheneverItBegins(t *testing.T) {
	// A restart looks for other leases, reads the machine, leases it and reads it again.
	for moment := range int32(4) {
		t.Run(fmt.Sprint("before request ", moment+1), func(t *testing.T) {
			s := start(t)
			slow, worker := s.deploySlowJob()
			rotated := s.addCredential(deployment(slow, v1, daily))
			former := acctest.Only(t, s.workers()).InstanceID

			var requests atomic.Int32
			s.Fly.SetFaults(func(request emulator.Request) *emulator.Fault {
				if strings.Contains(request.Path, worker.ID) && requests.Add(1) == moment+1 {
					s.Must(s.Fly.RunSchedule(s.App, worker.ID))
					s.Fly.Settle()
				}
				if strings.HasSuffix(request.Path, worker.ID+"/wait") {
					_ = s.Succeed(worker.ID) // Only a wait for the run finds it running.
				}
				return nil
			})
			s.tf.Must(rotated)
			runs := s.scheduledRuns()
			acctest.WantEqual(t, "the runs", len(runs), 2)
			acctest.WantEqual(t, "the last run ended by itself", runs[1].Succeeded, true)
			acctest.WantEqual(t, "the machine has a new version", acctest.Only(t, s.workers()).InstanceID != former, true)
		})
	}
}

package driver_test

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/driver"
)

// applied returns the creates, updates and deletes among the calls, as labels such as "delete a".
func applied(calls []call) []string {
	var labels []string
	for _, c := range calls {
		if c.Operation != "read" && !strings.HasPrefix(c.Operation, "plan") {
			labels = append(labels, c.Operation+" "+c.Name)
		}
	}
	return labels
}

func wantEqual(t *testing.T, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Fatalf("got  %q\nwant %q", got, want)
	}
}

func TestPrivateState(t *testing.T) {
	replacement := []string{
		"read: create", "plan update: create read", "plan create: create read plan",
		"delete: create read plan plan", "plan create: ", "create: plan",
	}
	removal := []string{"read: create", "plan delete: create read", "delete: create read plan"}
	for name, test := range map[string]struct {
		config         string
		taint, replace []string
		want           []string
	}{
		"update": {
			config: thing("a", newSize),
			want:   []string{"read: create", "plan update: create read", "plan update: create read", "update: create read plan"},
		},
		"replacement":    {config: thing("a", newZone), want: replacement},
		"replace option": {config: thing("a"), replace: []string{"fake_thing.a"}, want: replacement},
		"replacement of a tainted resource": {
			config: thing("a"), taint: []string{"fake_thing.a"},
			want: []string{"read: create", "plan create: ", "delete: plan", "plan create: ", "create: plan"},
		},
		"removal":                       {want: removal},
		"removal of a tainted resource": {taint: []string{"fake_thing.a"}, want: removal},
	} {
		t.Run(name, func(t *testing.T) {
			fake := newFakeProvider()
			w := fake.workspace()
			mustApply(t, w, thing("a"))
			fake.takeCalls()
			taint(w, test.taint...)
			if _, err := w.ApplyReplacing(t.Context(), test.config, test.replace...); err != nil {
				t.Fatal(err)
			}
			var got []string
			for _, c := range fake.takeCalls() {
				got = append(got, c.Operation+": "+c.Private)
			}
			wantEqual(t, got, test.want...)
		})
	}
}

func TestOrderIsFixedWithoutParallelism(t *testing.T) {
	for range 20 {
		fake := newFakeProvider()
		w := fake.workspace()
		mustApply(t, w, thing("a", parent("z"))+thing("m")+thing("n")+thing("z"))
		wantEqual(t, applied(fake.takeCalls()), "create z", "create a", "create m", "create n")
		mustApply(t, w, thing("a", parent("z"), newZone)+thing("b")+thing("m", newSize)+thing("z", newZone))
		wantEqual(t, applied(fake.takeCalls()), "delete a", "delete n", "delete z", "create z", "create a", "create b", "update m")
	}
}

func TestFailedDestroyStopsOnlyWhatWaitsForIt(t *testing.T) {
	fake := newFakeProvider()
	w := fake.workspace()
	mustApply(t, w, thing("child", parent("parent"))+thing("parent")+thing("other"))
	fake.takeCalls()
	fake.fail("delete child")
	config := thing("parent", newSize) + thing("other", newZone)
	if _, err := w.Apply(t.Context(), config); err == nil {
		t.Fatal("the apply succeeded")
	}
	wantEqual(t, applied(fake.takeCalls()), "delete child", "delete other", "create other")

	fake.fail()
	mustApply(t, w, config)
	wantEqual(t, applied(fake.takeCalls()), "delete child", "update parent")
}

func TestOnlyAFailedCreateTaints(t *testing.T) {
	fake := newFakeProvider()
	w := fake.workspace()
	mustApply(t, w, thing("updated")+thing("deleted"))
	fake.fail("create created", "update updated", "delete deleted")
	if _, err := w.Apply(t.Context(), thing("created")+thing("updated", newSize)); err == nil {
		t.Fatal("the apply succeeded")
	}
	for name, want := range map[string]bool{"created": true, "updated": false, "deleted": false} {
		if object, ok := w.State["fake_thing."+name]; !ok || object.Tainted != want {
			t.Errorf("%s: in state %t, tainted %t", name, ok, object.Tainted)
		}
	}
}

func TestIndependentOperationsOverlap(t *testing.T) {
	for parallelism, want := range map[int]time.Duration{1: 4 * time.Second, 2: 2 * time.Second, 10: time.Second} {
		synctest.Test(t, func(t *testing.T) {
			fake := newFakeProvider()
			w := fake.workspace()
			w.Parallelism = parallelism
			mustApply(t, w, thing("deleted")+thing("updated"))
			fake.onApply = func(context.Context, string, *thingModel) error {
				time.Sleep(time.Second)
				return nil
			}
			start := time.Now()
			mustApply(t, w, thing("a")+thing("b")+thing("updated", newSize))
			if took := time.Since(start); took != want {
				t.Errorf("four operations with a parallelism of %d took %s, want %s", parallelism, took, want)
			}
		})
	}
}

func TestCancellingStartsNothingMore(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fake := newFakeProvider()
		fake.onApply = func(ctx context.Context, _ string, _ *thingModel) error {
			<-ctx.Done()
			return nil
		}
		w := fake.workspace()
		w.Parallelism = 10
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if _, err := w.Apply(ctx, thing("a")+thing("b", parent("a"))); !errors.Is(err, context.DeadlineExceeded) {
			t.Fatalf("got %v, want the context's error", err)
		}
		wantEqual(t, applied(fake.takeCalls()), "create a")
	})
}

func TestPlanLeavesTheStateAlone(t *testing.T) {
	w := newFakeProvider().workspace()
	mustApply(t, w, thing("a"))
	before := w.State["fake_thing.a"]
	result, err := w.Plan(t.Context(), "")
	if err != nil || result.Actions["fake_thing.a"] != driver.Delete {
		t.Fatalf("planned %v with the error %v", result.Actions, err)
	}
	if after := w.State["fake_thing.a"]; !slices.Equal(after.Private, before.Private) {
		t.Errorf("the private state changed from %s to %s", before.Private, after.Private)
	}
}

func TestSets(t *testing.T) {
	fake := newFakeProvider()
	w := fake.workspace()
	// The unknown ID turns out to equal another element.
	mustApply(t, w, thing("a")+thing("b", `tags = ["z", "a@", fake_thing.a.id]`))
	wantEqual(t, []string{w.Attr("fake_thing.b", "tags.0"), w.Attr("fake_thing.b", "tags.1"), w.Attr("fake_thing.b", "tags.2")}, "a@", "z", "")
	if result := mustApply(t, w, thing("a")+thing("b", `tags = ["a@", "z", "z"]`)); len(result.Actions) > 0 {
		t.Errorf("reordering a set planned %v", result.Actions)
	}
}

func TestResultThatDiffersFromThePlanBreaksTheProtocol(t *testing.T) {
	for name, alter := range map[string]func(*thingModel){
		"number": func(state *thingModel) { state.Size = types.Int64Value(3) },
		"set": func(state *thingModel) {
			state.Tags = types.SetValueMust(types.StringType, []attr.Value{types.StringValue("y")})
		},
		"unknown": func(state *thingModel) { state.ID = types.StringUnknown() },
	} {
		t.Run(name, func(t *testing.T) {
			fake := newFakeProvider()
			fake.onApply = func(_ context.Context, _ string, state *thingModel) error {
				alter(state)
				return nil
			}
			if _, err := fake.workspace().Apply(t.Context(), thing("a", newSize, `tags = ["x"]`)); !errors.Is(err, driver.ErrProtocol) {
				t.Errorf("got %v, want ErrProtocol", err)
			}
		})
	}
}

func TestResultHoldsThePlan(t *testing.T) {
	w := newFakeProvider().workspace()
	created := mustApply(t, w, thing("a", newSize))
	wantEqual(t, []string{created.PlannedAttr("fake_thing.a", "size"), created.PlannedAttr("fake_thing.a", "id")}, "2", driver.Unknown)
	wantEqual(t, created.PlanWarnings, "fake_thing.a: A new thing: It is empty.")

	// Terraform drops the warnings of a replacement's second plan, so this one comes only with the apply.
	replaced := mustApply(t, w, thing("a", newZone))
	wantEqual(t, replaced.PlanWarnings)
	wantEqual(t, replaced.Warnings, "fake_thing.a: A new thing: It is empty.")
}

func TestInterruptedDestroyKeepsWhatIsLeft(t *testing.T) {
	fake := newFakeProvider()
	w := fake.workspace()
	config := thing("a") + thing("b", parent("a")) + thing("c", parent("b"))
	mustApply(t, w, config)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	fake.onApply = func(ctx context.Context, label string, _ *thingModel) error {
		if label == "delete b" {
			cancel()
		}
		return ctx.Err()
	}
	if _, err := w.Destroy(ctx, config); err == nil {
		t.Fatal("the destroy succeeded")
	}
	wantEqual(t, slices.Sorted(maps.Keys(w.State)), "fake_thing.a", "fake_thing.b")
}

func TestDeposedObjectStaysInStateUntilItIsDestroyed(t *testing.T) {
	fake := newFakeProvider()
	w := fake.workspace()
	mustApply(t, w, thing("a", createsFirst))
	fake.fail("delete a")
	config := thing("a", createsFirst, newZone)
	if _, err := w.Apply(t.Context(), config); err == nil {
		t.Fatal("the apply succeeded")
	}
	deposed := driver.DeposedAddress("fake_thing.a", 1)
	wantEqual(t, []string{w.Attr(deposed, "id"), w.Attr("fake_thing.a", "id")}, "a@", "a@b")

	fake.fail()
	if result := mustApply(t, w, config); len(result.Actions) != 1 || result.Actions[deposed] != driver.Delete {
		t.Errorf("planned %v", result.Actions)
	}
	wantEqual(t, slices.Sorted(maps.Keys(w.State)), "fake_thing.a")
}

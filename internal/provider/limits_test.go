package provider_test

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/sample"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

func TestLimitsAreExact(t *testing.T) {
	if testing.Short() {
		t.Skip("plans of this size are slow under the race detector")
	}
	t.Parallel()
	const megabyte = 1 << 20
	// filled returns a quoted string that makes up size bytes together with others.
	filled := func(size int, others string) string { return `"` + strings.Repeat("x", size-len(others)) + `"` }
	repeat := func(count int, format string) string {
		var text strings.Builder
		for i := range count {
			fmt.Fprintf(&text, format, i)
		}
		return text.String()
	}
	type limit struct {
		at     int
		config func(n int) string
		says   string
	}
	limits := map[string]limit{
		"extra_config size": {megabyte, func(n int) string {
			return acctest.AppWithNginx("extra_config = jsonencode({ a = " + filled(n, `{"a":""}`) + " })")
		}, "limit is 1 MB"},
		"extra_config depth": {32, func(n int) string {
			return acctest.AppWithNginx("extra_config = " + strconv.Quote(strings.Repeat(`{"a":`, n)+"1"+strings.Repeat("}", n)))
		}, "more than 32 levels deep"},
		"files size": {4 * megabyte, func(n int) string {
			return acctest.AppWithNginx(`files = [{ guest_path = "/a", content = ` + filled(n, "/a") + " }]")
		}, "limit is 4 MB"},
		"files entries": {1000, func(n int) string {
			return acctest.AppWithNginx("files = [" + repeat(n, `{ guest_path = "/f%d", content = "x" },`) + "]")
		}, "limit is 1000"},
	}
	inSecrets := func(arguments string) string { return acctest.AppOnly + acctest.InApp("fly_secrets", "s", arguments) }
	for name, c := range map[string]struct {
		megabytes int
		in        func(string) string
	}{
		"env": {2, acctest.AppWithNginx}, "metadata": {2, acctest.AppWithNginx}, "values": {4, inSecrets},
		"values_wo": {4, func(arguments string) string { return inSecrets(arguments + "\nvalues_wo_version = 1") }},
	} {
		limits[name+" size"] = limit{c.megabytes * megabyte, func(n int) string { return c.in(name + " = { A = " + filled(n, "A") + " }") }, fmt.Sprintf("limit is %d MB", c.megabytes)}
		limits[name+" entries"] = limit{5000, func(n int) string { return c.in(name + " = {" + repeat(n, `K%d = "x",`) + "}") }, "limit is 5000"}
	}
	for _, name := range sample.Of(t, slices.Sorted(maps.Keys(limits))) {
		l := limits[name]
		t.Run(name, func(t *testing.T) {
			env := acctest.Emulated(t, emulator.Options{})
			w := env.InProcess()
			_, err := w.Plan(t.Context(), env.Config(l.config(l.at)))
			env.Must(err)
			w.MustRefuse(l.config(l.at+1), l.says)
		})
	}
}

func TestDeeplyNestedExtraConfigIsRefused(t *testing.T) {
	_, w := acctest.StartInProcess(t)
	w.MustRefuse(acctest.AppWithNginx("extra_config = "+strconv.Quote(strings.Repeat(`{"a":`, 4000)+"1"+strings.Repeat("}", 4000))), "more than 32 levels deep")
}

func TestManyUnknownKeysGetFewWarnings(t *testing.T) {
	env, w := acctest.StartInProcess(t)
	var keys []string
	for i := range 1000 {
		keys = append(keys, fmt.Sprintf(`"k%d": 1`, i))
	}
	planned, err := w.Plan(t.Context(), env.Config(acctest.AppWithNginx("extra_config = "+strconv.Quote(`{"rootfs": {`+strings.Join(keys, ",")+"}}"))))
	env.Must(err)
	acctest.WantEqual(t, "warnings", len(planned.Warnings), 20)
}

package group_test

import (
	"os"
	"runtime/debug"
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
)

func TestMain(m *testing.M) {
	debug.SetGCPercent(800) // Thousands of plans make garbage on a tiny heap.
	os.Exit(acctest.Main(m))
}

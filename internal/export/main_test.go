package export_test

import (
	"os"
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
)

func TestMain(m *testing.M) { os.Exit(acctest.Main(m)) }

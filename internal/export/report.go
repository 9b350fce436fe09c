package export

import (
	"io"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

// Report says what an export has written, and what it has not.
type Report struct {
	Dir                    string
	Resources, Deployments int
	// ChangesMachines is set if the first apply does more than import.
	ChangesMachines bool
	// PrivateFiles holds the paths of the files that may hold secrets.
	PrivateFiles []string
	// Notes is about what was exported, LeftOut about what was not on purpose, and Failures about what could not be.
	Notes, LeftOut, Failures []string
}

// Print writes the report for a person.
func (r Report) Print(out io.Writer) {
	if r.Resources == 0 {
		printLine(out, "Found nothing to export, and wrote no file.")
	} else {
		printLine(out, "Wrote %s to %s. There, run terraform init and terraform apply, or the same with tofu.",
			fly.Count(r.Resources, "resource"), r.Dir)
		updates := "and its updates only store arguments in state"
		if r.ChangesMachines {
			updates = "but also changes machines, as the list under Check says"
		}
		printLine(out, "The apply imports them, %s. You can then delete %s.tf.", updates, importsFile)
		printLine(out, "Keep the state out of git: it holds passwords and the contents of files.")
	}
	if r.Deployments > 0 {
		printList(out, "Shipping", []string{
			"To go on with fly deploy, give it --config APP.fly.toml, or add config to ignore_changes and keep your own file. " +
				"Otherwise an apply keeps the image that it has shipped, but undoes the rest.",
			"An apply undoes fly scale count, unless you remove scale or add it to ignore_changes.",
			"To stop using fly deploy, set image to the one that runs or to a fly_image_build's ref, and remove the lifecycle block.",
		})
	}
	printList(out, "These files may hold secrets. Only you can read them, and git ignores them. Every plan needs them", r.PrivateFiles)
	printList(out, "Check", r.Notes)
	printList(out, "Left out", r.LeftOut)
	printList(out, "Left out, because it could not be read", r.Failures)
}

func printList(out io.Writer, heading string, items []string) {
	if len(items) == 0 {
		return
	}
	printLine(out, "")
	printLine(out, "%s:", heading)
	for _, item := range items {
		printLine(out, "  - %s", item)
	}
}

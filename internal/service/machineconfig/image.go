package machineconfig

import (
	"fmt"

	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework/field"
)

type imageSection struct{ attributeSection }

// changed ignores the removal of a digest, as when the user writes a tag for an imported machine. The
// tag names the image that is already running, and sending it could pull a newer one.
func (s imageSection) changed(prior, planned Values) bool {
	was, is := prior.Image(), planned.Image()
	if fly.LeavesDigest(was.ValueString(), is.ValueString()) {
		return true
	}
	alreadyRuns := framework.IsSet(was) && framework.IsSet(is) && fly.ImageSatisfies(was.ValueString(), is.ValueString())
	return !alreadyRuns && s.attributeSection.changed(prior, planned)
}

func image() field.Field {
	return field.String("The image to run, such as `nginx:1.27` or `registry.fly.io/my-app:v3`. While it is unchanged, updates keep the digest that is running, "+
		"so other changes do not pull a newer image for the same tag. Required unless every container in `extra_config` names its own.", validImage).
		Satisfies(func(remote, wanted types.String) bool {
			return fly.ImageSatisfies(remote.ValueString(), wanted.ValueString())
		})
}

func validImage(reference types.String) string {
	if _, err := fly.ParseImage(reference.ValueString()); err != nil {
		return fmt.Sprintf(`must be an image reference such as "nginx:1.27" or "registry.fly.io/my-app:v3", in lower case and with no scheme, not %s`, reference)
	}
	return ""
}

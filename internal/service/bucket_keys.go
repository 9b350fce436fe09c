package service

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
)

// MissingBucketKeys is the only key in the environment of a bucket whose keys are not in state.
// An empty or null map would vanish in a merge, and the apply would then take the keys from the app.
// This key outlives a merge, and the equals sign keeps it from being the name of any variable or secret.
const MissingBucketKeys = "AWS_ACCESS_KEY_ID=(the bucket's keys are not in state)"

// MissingBucketKeysAdvice says how to go on without a bucket's environment.
const MissingBucketKeysAdvice = "In place of the bucket's environment, write AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY, BUCKET_NAME, " +
	`AWS_ENDPOINT_URL_S3 (its endpoint) and AWS_REGION = "auto". The Tigris console makes new keys: run ` + "`fly storage dashboard`. " +
	"If you only remove the reference, the app loses the keys that it has from it."

// HasBucketKeys refuses a map that takes in the environment of a bucket whose keys are not in state.
func HasBucketKeys() validator.Map { return hasBucketKeys{} }

type hasBucketKeys struct{}

func (hasBucketKeys) Description(context.Context) string {
	return "must not hold the environment of a bucket whose keys are not in state"
}

func (v hasBucketKeys) MarkdownDescription(ctx context.Context) string { return v.Description(ctx) }

func (hasBucketKeys) ValidateMap(_ context.Context, req validator.MapRequest, resp *validator.MapResponse) {
	if _, isMissing := req.ConfigValue.Elements()[MissingBucketKeys]; isMissing {
		resp.Diagnostics.AddAttributeError(req.Path, "A bucket's keys are not in state",
			req.Path.String()+" takes in the environment of a fly_tigris_bucket that has no keys, as after an import. "+
				"Fly gives them only once, when it creates the bucket.\n\n"+MissingBucketKeysAdvice)
	}
}

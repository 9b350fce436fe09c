package deploy

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

// WriteSecrets sets and removes secrets in one call, and gives the digests of
// those that it set. It never removes one that this run has set: that has passed
// to another resource, as with create_before_destroy.
func (d *Deployer) WriteSecrets(ctx context.Context, app string, set map[string]string, remove []string) (version int64, digests map[string]string, err error) {
	release, err := d.turns.get(app, "secrets").take(ctx)
	if err != nil {
		return 0, nil, err
	}
	defer release()
	names, setInThisRun := slices.Collect(maps.Keys(set)), d.secretsSet.get(app)
	remove = slices.DeleteFunc(slices.Clone(remove), func(name string) bool { return slices.Contains(*setInThisRun, name) })
	*setInThisRun = append(*setInThisRun, names...)
	if len(set) == 0 && len(remove) == 0 {
		return 0, nil, nil
	}
	var written fly.Secrets
	err = d.insist(ctx, d.whileAppIsNew, func() error {
		written, err = d.client.WriteSecrets(ctx, app, set, remove)
		return err
	})
	if digests = only(written.Digests(), names); err == nil && len(digests) < len(names) {
		digests, err = d.SecretDigests(ctx, app, names, written.Version)
	}
	return written.Version, digests, err
}

// SecretDigests gives the digests of those of the named secrets that exist, as of a version or later.
func (d *Deployer) SecretDigests(ctx context.Context, app string, names []string, version int64) (map[string]string, error) {
	secrets, err := d.client.ListSecrets(ctx, app, version)
	if _, refused := errors.AsType[*fly.APIError](err); refused && !fly.IsTransient(err) && version > 0 {
		// An app that was deleted and made again has not reached that version.
		secrets, err = d.client.ListSecrets(ctx, app, 0)
	}
	return only(secrets.Digests(), names), d.client.ConfirmList(ctx, app, err)
}

func only(digests map[string]string, names []string) map[string]string {
	maps.DeleteFunc(digests, func(name, _ string) bool { return !slices.Contains(names, name) })
	return digests
}

package probes

import (
	"cmp"
	"context"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

// pushBrokenImage pushes an image that resolves and cannot be unpacked, since its layer is no archive. The emulator unpacks nothing, and goes by its label.
func (l *lab) pushBrokenImage(token string) string {
	l.app()
	config := &v1.ConfigFile{OS: "linux", Architecture: "amd64", Config: v1.Config{Labels: map[string]string{emulator.BehaviourLabel: "emulator/unpullable"}}}
	config.RootFS.Type = "layers"
	image, err := mutate.ConfigFile(empty.Image, config)
	if err == nil {
		image, err = mutate.AppendLayers(image, static.NewLayer([]byte("This is no archive."), types.DockerLayer))
	}
	var target name.Tag
	if err == nil {
		target, err = name.NewTag(l.account.Registry.Host + "/" + l.name + ":broken")
	}
	if err == nil {
		ctx, cancel := context.WithTimeout(l.ctx, waitLimit)
		defer cancel()
		err = remote.Write(target, image, remote.WithContext(ctx), remote.WithTransport(cmp.Or(l.account.Transport, remote.DefaultTransport)),
			remote.WithAuth(&authn.Basic{Username: "x", Password: token}))
	}
	if l.ctx.Err() != nil {
		skip(interrupted)
	} else if err != nil {
		giveUp("pushing an image: %s", scrub([]byte(err.Error())))
	}
	// Fly may not find an image for a moment after its push.
	l.sleep(l.options.Settle)
	return fly.RegistryHost + "/" + l.name + ":broken"
}

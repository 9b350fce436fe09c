package builder

import (
	"archive/tar"
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

// pushTimeout is for a registry that does not answer.
const pushTimeout = 5 * time.Second

// push makes no second try, so that a client meets each failure.
func (j *job) push(ctx context.Context, labels map[string]string) error {
	image, err := j.image(labels)
	if err != nil {
		return err
	}
	tag, err := name.NewTag(j.Export["name"], name.Insecure)
	if err != nil {
		return err
	}
	login, err := j.login(ctx, tag.RegistryStr())
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, pushTimeout)
	defer cancel()
	err = remote.Write(tag, image, remote.WithContext(ctx), remote.WithTransport(j.registry), remote.WithJobs(1),
		remote.WithAuth(&authn.Basic{Username: login.Username, Password: login.Password}),
		remote.WithRetryPredicate(func(error) bool { return false }), remote.WithRetryBackoff(remote.Backoff{Steps: 1}))
	if err != nil {
		return fmt.Errorf("failed to push %s: %s", tag, err.Error())
	}
	digest, err := image.Digest()
	j.Digest = digest.String()
	return err
}

// image has one file, which holds a hash of all that the build has read but its secrets.
func (j *job) image(labels map[string]string) (v1.Image, error) {
	read, err := json.Marshal(Solve{Dockerfile: j.Dockerfile, Target: j.Target, Args: j.Args, Files: j.Files})
	if err != nil {
		return nil, err
	}
	content := fmt.Appendf(nil, "%x\n", sha256.Sum256(read))
	var archive bytes.Buffer
	files := tar.NewWriter(&archive)
	headerErr := files.WriteHeader(&tar.Header{Name: "source.sha256", Mode: 0o644, Size: int64(len(content))})
	_, err = files.Write(content)
	if err := errors.Join(headerErr, err, files.Close()); err != nil {
		return nil, err
	}
	open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(archive.Bytes())), nil }
	layer, err := tarball.LayerFromOpener(open, tarball.WithMediaType(types.OCILayer))
	if err != nil {
		return nil, err
	}
	base := mutate.ConfigMediaType(mutate.MediaType(empty.Image, types.OCIManifestSchema1), types.OCIConfigJSON)
	config := &v1.ConfigFile{OS: "linux", Architecture: "amd64", RootFS: v1.RootFS{Type: "layers"}, Config: v1.Config{Labels: labels}}
	if base, err = mutate.ConfigFile(base, config); err != nil {
		return nil, err
	}
	return mutate.AppendLayers(base, layer)
}

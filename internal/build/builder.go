package build

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/registry"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/retry"
)

// tokenMargin is how long the builder's token outlasts the build's deadline.
const tokenMargin = time.Minute

// API is the part of Fly's client that this package uses.
type API interface {
	StartBuild(ctx context.Context, app string) (fly.Build, error)
	CreateDeployToken(ctx context.Context, app, expiry string) (string, error)
	NewMasker(values []string) fly.Masker
}

// Options configure a Builder.
type Options struct {
	API      API
	Registry *registry.Client
	// Daemon is nil for Fly's builder, whose API is at Depot.
	Daemon *Daemon
	Depot  *url.URL
	// Token is the provider's. The builder gets it only if Fly refuses to make one for the app.
	Token          fly.Token
	UserAgent      string
	RequestTimeout time.Duration
	Policy         retry.Policy
	// Lines is how many lines of a failed step an error quotes. Those of a step that mounts a secret need QuotesDespiteSecrets.
	Lines                int
	QuotesDespiteSecrets bool
	Log                  func(ctx context.Context, message string)
	// Unusable, when set, is the error that every build returns.
	Unusable error
}

// Builder is safe for concurrent use.
type Builder struct{ options Options }

// New returns a Builder. It makes no request.
func New(options Options) *Builder { return &Builder{options} }

// Format prints only the type's name, because fmt would otherwise print the keys.
func (*Builder) Format(out fmt.State, _ rune) { fmt.Fprint(out, "build.Builder") }

// Settings is what decides an image, beside its files.
type Settings struct {
	// Target is a stage of the Dockerfile. Empty means the last.
	Target           string
	Args             map[string]string
	Compression      string
	CompressionLevel int64
}

// Request asks for an image.
type Request struct {
	Snapshot Snapshot
	Settings
	// Secrets holds what RUN --mount=type=secret can mount, by ID.
	Secrets map[string]string
	// SkipsCache runs every step again.
	SkipsCache bool
	// Image is where the image goes. Its tag must not be empty.
	Image registry.Target
}

// Result tells what a build did, whether or not it failed.
type Result struct {
	Digest string
	// NotGivenBack is why Fly's builder could not be given back, or nil.
	NotGivenBack error
}

// job is one build.
type job struct {
	Options
	Request
	// pushToken waits until the repository takes a push, and returns the token for it. It does that work once.
	pushToken func() (fly.Token, error)
	masker    fly.Masker
}

// Build builds an image for linux/amd64, and returns once the app's repository has it. ctx must have a deadline.
func (b *Builder) Build(ctx context.Context, request Request) (result Result, err error) {
	if b.options.Unusable != nil {
		return result, b.options.Unusable
	}
	j := job{Options: b.options, Request: request}
	// BuildKit puts the values of arguments into the names of steps.
	j.masker = j.API.NewMasker(slices.Concat(slices.Collect(maps.Values(j.Secrets)), slices.Collect(maps.Values(j.Args))))

	// The steps need not wait for the token, and the first failure of either ends both.
	both, building := errgroup.WithContext(ctx)
	j.pushToken = sync.OnceValues(func() (fly.Token, error) { return j.prepareForPush(building) })
	both.Go(func() error {
		_, err := j.pushToken()
		return err
	})
	both.Go(func() (err error) {
		if j.Daemon == nil {
			result.Digest, err = j.solveOnFlysBuilder(building, &result)
		} else {
			result.Digest, err = j.solveWithRetries(building, func(context.Context) (Daemon, error) { return *j.Daemon, nil })
		}
		return err
	})
	err = both.Wait()
	return result, err
}

// prepareForPush returns a token for the one app that ends with the build, or the provider's own if Fly refuses to make one.
func (j job) prepareForPush(ctx context.Context) (fly.Token, error) {
	createToken := func() (string, error) {
		deadline, _ := ctx.Deadline()
		return j.API.CreateDeployToken(ctx, j.Image.App, (time.Until(deadline).Truncate(time.Second) + tokenMargin).String())
	}
	var waiting errgroup.Group
	waiting.Go(func() error { return j.Registry.AwaitRepository(ctx, j.Image.App) })
	text, err := createToken()
	if err := waiting.Wait(); err != nil {
		return fly.Token{}, err
	}
	// An app that is new may be refused until Fly knows it everywhere, as it does by now.
	if fly.IsDenied(err) || fly.IsNotFound(err) {
		text, err = createToken()
	}
	switch {
	case fly.IsDenied(err):
		j.Log(ctx, j.Image.App+": Fly makes no token for the app, so the builder pushes with the provider's own")
		return j.Token, nil
	case err != nil:
		return fly.Token{}, fmt.Errorf("making a token for the builder: %w", err)
	}
	return fly.ParseToken(text)
}

func (j job) solveOnFlysBuilder(ctx context.Context, result *Result) (digest string, err error) {
	// Fly's builder would be billed while it waited for this.
	if _, err := j.pushToken(); err != nil {
		return "", err
	}
	builder, err := j.startFlysBuilder(ctx)
	if err != nil {
		return "", fmt.Errorf("asking Fly for a builder: %w", err)
	}
	digest, err = j.solveWithRetries(ctx, builder.daemon)
	result.NotGivenBack = builder.giveBack(ctx, err)
	return digest, err
}

// solveWithRetries repeats a build whose connection was cut or whose push failed. The builder has the finished steps in its cache.
func (j job) solveWithRetries(ctx context.Context, find func(context.Context) (Daemon, error)) (digest string, err error) {
	pauses := j.Policy.NewBackoff()
	for retries := 0; ; retries++ {
		daemon, err := find(ctx)
		if err == nil {
			digest, err = j.solve(ctx, daemon)
		}
		failure, isFailure := errors.AsType[*Error](err)
		switch {
		case !isFailure || !failure.IsTransient():
			return digest, err
		case retries == j.Policy.MaxRetries:
			return "", fmt.Errorf("%w; gave up after %s", err, fly.Count(retries+1, "attempt"))
		}
		j.Log(ctx, fmt.Sprintf("%s: building again, because %v", j.Image.App, err))
		// A builder waits only a minute for its login, and a new repository can take longer.
		if _, err := j.pushToken(); err != nil {
			return "", err
		}
		if stop := fly.Sleep(ctx, pauses.NextBackOff()); stop != nil {
			return "", &retry.WaitError{For: "the builder", LastSeen: err.Error(), Outage: true, Cause: stop}
		}
	}
}

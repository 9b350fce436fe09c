package builder

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/moby/buildkit/frontend/dockerfile/instructions"
	"github.com/moby/buildkit/frontend/dockerfile/parser"
	"github.com/moby/buildkit/frontend/dockerfile/shell"
	"github.com/moby/buildkit/session/secrets"
	"github.com/moby/buildkit/solver/errdefs"
	"github.com/moby/buildkit/solver/pb"
)

// Runner stands for the command of a RUN step. secrets holds those that the step mounts.
type Runner func(ctx context.Context, command string, secrets map[string]string) (output string, exitCode int)

func runNothing(_ context.Context, command string, _ map[string]string) (output string, exitCode int) {
	if command == "false" {
		return "", 1
	}
	return "", 0
}

// variables holds the values of ARG and ENV.
type variables map[string]string

func (v variables) Get(name string) (string, bool) {
	value, isSet := v[name]
	return value, isSet
}

func (v variables) Keys() []string { return slices.Collect(maps.Keys(v)) }

// stageResult is what a stage passes on to one that is based on it.
type stageResult struct {
	env    variables
	labels map[string]string
}

// dockerfile goes through the stages that a build needs.
type dockerfile struct {
	*job
	lexer  *shell.Lex
	stages []instructions.Stage
	// globals holds the arguments from before the first stage.
	globals variables
	done    map[int]stageResult
}

// followDockerfile takes each step that the target needs, and returns the image's labels.
func (j *job) followDockerfile(ctx context.Context) (labels map[string]string, err error) {
	tree, err := parser.Parse(strings.NewReader(j.Dockerfile))
	if err != nil {
		return nil, withParsersLine(err)
	}
	d := dockerfile{job: j, lexer: shell.NewLex(tree.EscapeToken), globals: variables{}, done: map[int]stageResult{}}
	var globals []instructions.ArgCommand
	if d.stages, globals, err = instructions.Parse(tree.AST, nil); err != nil {
		return nil, withParsersLine(err)
	}
	for _, each := range globals {
		if err := d.declare(each, d.globals); err != nil {
			return nil, err
		}
	}
	target := len(d.stages) - 1
	if j.Target != "" {
		target = d.stageNamed(j.Target, len(d.stages))
	}
	switch {
	case len(d.stages) == 0:
		return nil, errors.New("dockerfile contains no stages to build")
	case target < 0:
		return nil, fmt.Errorf("target stage %q could not be found", j.Target)
	}
	result, err := d.build(ctx, target)
	return result.labels, err
}

func withParsersLine(err error) error {
	if located, hasLine := errors.AsType[*parser.LocationError](err); hasLine && len(located.Locations) > 0 {
		return withLine(err, located.Locations[0])
	}
	return err
}

// withLine says where an error is, unless it is one of another stage, which says that already.
func withLine(err error, location []parser.Range) error {
	if len(location) == 0 || len(errdefs.Sources(err)) > 0 {
		return err
	}
	line := &pb.Position{Line: int32(location[0].Start.Line)} //nolint:gosec // G115: the parser takes no file that long.
	return errdefs.WithSource(err, &errdefs.Source{Info: &pb.SourceInfo{}, Ranges: []*pb.Range{{Start: line, End: line}}})
}

// stageNamed returns the index of a stage that comes before another, or -1.
func (d dockerfile) stageNamed(name string, before int) int {
	if i, err := strconv.Atoi(name); err == nil && i >= 0 && i < before {
		return i
	}
	return slices.IndexFunc(d.stages[:before], func(stage instructions.Stage) bool { return strings.EqualFold(stage.Name, name) })
}

func (d dockerfile) expander(known variables) instructions.SingleWordExpander {
	return func(word string) (string, error) {
		expanded, _, err := d.lexer.ProcessWord(word, known)
		return expanded, err
	}
}

func (d dockerfile) declare(command instructions.ArgCommand, known variables) (err error) {
	for _, arg := range command.Args {
		value, isGiven := d.Args[arg.Key]
		switch {
		case isGiven:
			known[arg.Key] = value
		case arg.Value == nil:
			known[arg.Key] = cmp.Or(known[arg.Key], d.globals[arg.Key])
		default:
			if known[arg.Key], err = d.expander(known)(*arg.Value); err != nil {
				return withLine(err, command.Location())
			}
		}
	}
	return nil
}

func (d dockerfile) build(ctx context.Context, index int) (stageResult, error) {
	if result, isDone := d.done[index]; isDone {
		return result, nil
	}
	stage := d.stages[index]
	base, err := d.baseOf(ctx, index)
	if err != nil {
		return base, withLine(err, stage.Location)
	}
	result := stageResult{env: variables{}, labels: map[string]string{}}
	maps.Copy(result.env, base.env)
	maps.Copy(result.labels, base.labels)
	for _, command := range stage.Commands {
		if err := d.take(ctx, command, index, result); err != nil {
			return result, withLine(err, command.Location())
		}
	}
	d.done[index] = result
	return result, nil
}

// baseOf pulls no image. It only asks for the login that a private one would need.
func (d dockerfile) baseOf(ctx context.Context, index int) (stageResult, error) {
	base, err := d.expander(d.globals)(d.stages[index].BaseName)
	if i := d.stageNamed(base, index); err == nil && i >= 0 && base != "" {
		return d.build(ctx, i)
	}
	// A name may depend on a variable of BuildKit's own, such as TARGETARCH, and so be invalid only here.
	if ref, invalid := name.ParseReference(base); err == nil && invalid == nil && base != "scratch" {
		_, err = d.login(ctx, strings.Replace(ref.Context().RegistryStr(), name.DefaultRegistry, "registry-1.docker.io", 1))
	}
	return stageResult{}, err
}

func (d dockerfile) take(ctx context.Context, command instructions.Command, stage int, result stageResult) error {
	title := fmt.Sprintf("[%s] %s", cmp.Or(d.stages[stage].Name, "stage-"+strconv.Itoa(stage)), command)
	if arg, isArg := command.(*instructions.ArgCommand); isArg {
		return d.declare(*arg, result.env)
	}
	if expandable, hasWords := command.(instructions.SupportsSingleWordExpansion); hasWords {
		if err := expandable.Expand(d.expander(result.env)); err != nil {
			return err
		}
	}
	switch command := command.(type) {
	case *instructions.EnvCommand:
		setPairs(result.env, command.Env)
	case *instructions.LabelCommand:
		setPairs(result.labels, command.Labels)
	case *instructions.RunCommand:
		return d.step(ctx, title, func() (string, error) { return d.runCommand(ctx, command) })
	case *instructions.CopyCommand:
		if from := d.stageNamed(command.From, stage); command.From != "" && from >= 0 {
			_, err := d.build(ctx, from)
			return err
		}
		return d.step(ctx, title, func() (string, error) { return "", d.requireSources(command, title) })
	}
	return nil
}

func setPairs(values map[string]string, pairs instructions.KeyValuePairs) {
	for _, pair := range pairs {
		values[pair.Key] = pair.Value
	}
}

func (d dockerfile) runCommand(ctx context.Context, command *instructions.RunCommand) (output string, err error) {
	mounted := map[string]string{}
	for _, mount := range instructions.GetMounts(command) {
		if mount.Type != instructions.MountTypeSecret {
			continue
		}
		id := cmp.Or(mount.Source, mount.CacheID, path.Base(mount.Target))
		value, err := secrets.GetSecret(ctx, d.client, id)
		if err == nil {
			mounted[id], d.Secrets[id] = string(value), string(value)
		} else if mount.Required || !errors.Is(err, secrets.ErrNotFound) {
			return "", err
		}
	}
	line := strings.Join(command.CmdLine, " ")
	output, exitCode := d.run(ctx, line, mounted)
	if exitCode != 0 {
		return output, fmt.Errorf("process %q did not complete successfully: exit code: %d", "/bin/sh -c "+line, exitCode)
	}
	return output, nil
}

// requireSources checks the files that a step names outright. A variable may be one that only the base image sets.
func (d dockerfile) requireSources(command *instructions.CopyCommand, title string) error {
	if command.From != "" || strings.Contains(title, "$") {
		return nil
	}
	for _, source := range command.SourcePaths {
		source = path.Join("/", source)
		if _, err := os.Lstat(filepath.Join(d.contextDir, source)); err != nil && !strings.ContainsAny(source, "*?[") {
			return fmt.Errorf("failed to compute cache key: failed to calculate checksum of ref context: %q: not found", source)
		}
	}
	return nil
}

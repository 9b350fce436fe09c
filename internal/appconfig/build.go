package appconfig

import (
	"cmp"
	"slices"
	"strings"
)

// flyctl's defaults for the layers of an image.
const (
	defaultCompression      = "gzip"
	defaultCompressionLevel = 7
)

// Build is what a file's build table asks for.
type Build struct {
	// Dockerfile is a path or a URL, and Ignorefile is a path.
	Dockerfile, Ignorefile string
	Target                 string
	Args                   map[string]string
	Compression            string
	CompressionLevel       int64
	// OtherMethod is the key by which the file asks for a build without a Dockerfile, if it has one.
	OtherMethod string
	// HasImage is set if the file names an image, and so needs no build.
	HasImage bool
	Warnings []Warning
}

// LoadBuild reads only the build table of a configuration, which may be empty. Its error quotes no value of the file.
func LoadBuild(text string, format Format) (Build, error) {
	l := &loader{findings: &findings{}, limits: limitsOf(Source{})}
	tree, err := parse(text, format, l.limits.file)
	if err != nil {
		return Build{}, err
	}
	for key := range tree {
		if !strings.EqualFold(key, "build") {
			delete(tree, key)
		}
	}
	l.rewrite(tree)
	if l.file, err = decode(tree); err != nil {
		return Build{}, err
	}
	l.warnOfUnknownKeys(tree)
	l.validateBuild()

	table := *cmp.Or(l.Build, &build{})
	return Build{
		Dockerfile: table.Dockerfile, Ignorefile: table.Ignorefile, Target: table.Target, Args: table.Args,
		Compression:      cmp.Or(table.Compression, defaultCompression),
		CompressionLevel: *cmp.Or(table.CompressionLevel, new(int64(defaultCompressionLevel))),
		OtherMethod:      table.otherMethod(), HasImage: table.Image != "", Warnings: l.warnings,
	}, l.err()
}

func (b build) otherMethod() string {
	switch {
	case b.Builder != "":
		return "build.builder"
	case slices.ContainsFunc(b.Buildpacks, func(name string) bool { return name != "" }):
		return "build.buildpacks"
	case b.Builtin != "":
		return "build.builtin"
	}
	return ""
}

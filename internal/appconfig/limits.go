package appconfig

import (
	"fmt"
	"math"
	"strings"
)

// MaxBytes bounds a configuration file, both as it is written and with its YAML aliases expanded.
const MaxBytes = 1 << 20

const (
	maxDepth    = 100
	maxKeyBytes = 1000
	// maxImageBytes is more than any registry allows. A deploy copies the image's name into each container.
	maxImageBytes = 1000
)

// limits bounds the work that a file can ask for. Each limit is checked before the work is done, or as it goes.
type limits struct {
	// file bounds what one text expands to.
	file   size
	groups int
	// machines bounds the configs of all groups, the release command and the machine checks together.
	machines size
}

func limitsOf(source Source) limits {
	if source.IsDeployed {
		unlimited := size{values: math.MaxInt, bytes: math.MaxInt}
		return limits{file: unlimited, groups: math.MaxInt, machines: unlimited}
	}
	return limits{file: size{values: 20_000, bytes: MaxBytes}, groups: 1000, machines: size{values: 200_000, bytes: 16 << 20}}
}

// size is how much data something holds. Each table, list and item of either counts as one value.
type size struct{ values, bytes int }

func (s *size) add(other size) {
	s.values += other.values
	s.bytes += other.bytes
}

func (s size) times(count int) size { return size{values: s.values * count, bytes: s.bytes * count} }

func (s size) exceeds(limit size) bool { return s.values > limit.values || s.bytes > limit.bytes }

// sizeOf measures raw JSON.
func sizeOf(value any) size {
	total := size{values: 1}
	switch value := value.(type) {
	case string:
		total.bytes = encodedLength(value)
	case fmt.Stringer: // A number.
		total.bytes = len(value.String())
	case []any:
		for _, item := range value {
			total.add(sizeOf(item))
		}
	case table:
		for key, child := range value {
			total.bytes += encodedLength(key)
			total.add(sizeOf(child))
		}
	}
	return total
}

// encodedLength is about the length of a text in JSON, where some characters take six bytes.
func encodedLength(text string) int {
	length := len(text)
	for _, char := range []byte(text) {
		isEscaped := char == '<' || char == '>' || char == '&' || char < ' ' && char != '\n' && char != '\t'
		if isEscaped {
			length += len(`\u003c`) - 1
		}
	}
	return length
}

// limitError is an error for a text that is too large, whether or not its syntax is right.
type limitError string

func (e limitError) Error() string { return string(e) }

func overLimit(format string, args ...any) error { return limitError(fmt.Sprintf(format, args...)) }

var errLongKey = overLimit("has a key of more than %d bytes, which is the provider's limit", maxKeyBytes)

// meter counts what a parser makes of a text, so that the parser can stop at the first value that is too many.
type meter struct{ limit, used size }

// count adds one value. Its key is empty if it is an item of a list, and its text matters only if an alias can repeat it.
func (m *meter) count(key, text string, depth int) error {
	m.used.add(size{values: 1, bytes: len(key) + len(text)})
	switch {
	case len(key) > maxKeyBytes:
		return errLongKey
	case depth > maxDepth:
		return overLimit("nests its keys more than %d deep, which is the provider's limit", maxDepth)
	case m.used.values > m.limit.values:
		return overLimit("has more than %d keys and list items, which is the provider's limit; put large data in the image", m.limit.values)
	case m.used.bytes > m.limit.bytes:
		return overLimit("holds more than %d MB with its aliases expanded, which is the provider's limit", m.limit.bytes>>20)
	}
	return nil
}

// maxYAMLMarks keeps the YAML library within about 100 MB. It cannot be stopped before it
// has made every node, and it makes at most three for each of these characters.
const maxYAMLMarks = 150_000

var yamlMarks = []string{",", ":", "?", "[", "{", "- ", "-\t", "-\n", "-\r"}

func checkYAMLMarks(text string, limit size) error {
	marks := 0
	for _, mark := range yamlMarks {
		marks += strings.Count(text, mark)
	}
	if marks > max(maxYAMLMarks, limit.values) {
		return overLimit("has more than %d commas, colons, dashes and brackets, which is the provider's limit for YAML; "+
			"move large content to a file that local_path names", maxYAMLMarks)
	}
	return nil
}

// valuesPerMachineCheck is about what the config of a machine check holds besides what the file gives it.
const valuesPerMachineCheck = 15

// sizeOfOwnTables measures what is read for one group's part of a file, and not once for all groups.
func (f *file) sizeOfOwnTables() size {
	total := sizeOf(table(toObject(file{
		HTTPService: f.HTTPService, Services: f.Services, Checks: f.Checks, MachineChecks: f.MachineChecks,
		Mounts: f.Mounts, VMs: f.VMs, Restarts: f.Restarts, Metrics: f.Metrics,
	})))
	checks := len(f.MachineChecks)
	for _, entry := range f.allServices() {
		checks += len(entry.MachineChecks)
	}
	if checks == 0 {
		return total
	}
	inherited := sizeOf(table(toObject(file{
		PrimaryRegion: f.PrimaryRegion, KillSignal: f.KillSignal, Experimental: experimental{Entrypoint: f.Experimental.Entrypoint},
	})))
	inherited.values += valuesPerMachineCheck
	total.add(inherited.times(checks))
	return total
}

// spend adds to one of the loader's totals, and reports whether the file is still within the limit for its machines.
func (l *loader) spend(total *size, amount size) bool {
	total.add(amount)
	limit := l.limits.machines
	if total.exceeds(limit) && !l.isTooLarge {
		l.isTooLarge = true
		l.refuse("the configs of the app's machines would hold more than %d MB or %d values in all, which is the provider's limit. "+
			"Each process group and the release command has its own copy of env and files, so put large data in the image",
			limit.bytes>>20, limit.values)
	}
	return !l.isTooLarge
}

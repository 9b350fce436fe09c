package field

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/types"
)

// OneOf allows only the listed strings.
func OneOf(allowed ...string) Rule[types.String] {
	return func(value types.String) string {
		if slices.Contains(allowed, value.ValueString()) {
			return ""
		}
		return fmt.Sprintf(`must be one of "%s", not %s`, strings.Join(allowed, `", "`), value)
	}
}

// NotEmpty refuses the empty string.
func NotEmpty(value types.String) string {
	if value.ValueString() == "" {
		return "must not be empty"
	}
	return ""
}

// AbsolutePath allows only a path from the root.
func AbsolutePath(value types.String) string {
	if strings.HasPrefix(value.ValueString(), "/") {
		return ""
	}
	return fmt.Sprintf("must begin with a slash, such as %q", "/"+value.ValueString())
}

// Between allows the numbers from low to high.
func Between(low, high int64) Rule[types.Int64] {
	return func(value types.Int64) string {
		switch number := value.ValueInt64(); {
		case number >= low && number <= high:
			return ""
		case high == math.MaxInt64:
			return fmt.Sprintf("must be at least %d, not %d", low, number)
		}
		return fmt.Sprintf("must be from %d to %d, not %s", low, high, value)
	}
}

// AtLeast allows the numbers from low upwards.
func AtLeast(low int64) Rule[types.Int64] { return Between(low, math.MaxInt64) }

// DurationBetween allows durations from low to high. A high of zero sets no limit.
func DurationBetween(low, high time.Duration) Rule[types.String] {
	return func(value types.String) string {
		switch length, err := time.ParseDuration(value.ValueString()); {
		case err != nil:
			return fmt.Sprintf(`must be a duration with a unit, such as "15s" or "1m", not %s`, value)
		case length < low:
			return fmt.Sprintf("must be at least %q, not %s", low, value)
		case high > 0 && length > high:
			return fmt.Sprintf("must be at most %q, not %s", high, value)
		}
		return ""
	}
}

package appconfig

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
)

// decimal is a number of a JSON file. flyctl reads each as a float, and so turns an env value of
// 1000000 into "1e+06". A decimal is that float too, but keeps its digits where it becomes text.
type decimal string

func (d decimal) float() float64 {
	value, _ := strconv.ParseFloat(string(d), 64) // parseJSON has checked it.
	return value
}

func (d decimal) MarshalJSON() ([]byte, error) { return json.Marshal(d.float()) }

// String agrees with flyctl wherever that neither rounds the number nor gives it an exponent that it was not written with.
func (d decimal) String() string {
	text := string(d)
	switch {
	case strings.ContainsAny(text, "eE"):
		return fmt.Sprint(d.float())
	case strings.Contains(text, "."):
		return strings.TrimSuffix(strings.TrimRight(text, "0"), ".")
	}
	return text
}

// withDecimals turns each json.Number of raw JSON into a decimal, in place.
func withDecimals(value any) any {
	switch value := value.(type) {
	case json.Number:
		return decimal(value)
	case table:
		for key, child := range value {
			value[key] = withDecimals(child)
		}
	case []any:
		for i, item := range value {
			value[i] = withDecimals(item)
		}
	}
	return value
}

// asFlyctlReads returns a decimal as a float, and any other raw value as it is.
func asFlyctlReads(value any) any {
	if number, ok := value.(decimal); ok {
		return number.float()
	}
	return value
}

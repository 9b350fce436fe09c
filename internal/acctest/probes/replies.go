package probes

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"time"
)

// An exchange is a request and its reply, without their headers and secrets.
type exchange struct {
	Time    time.Time       `json:"time"`
	Request string          `json:"request"`
	Sent    json.RawMessage `json:"sent,omitempty"`
	Status  int             `json:"status"`
	Reply   json.RawMessage `json:"reply,omitempty"`
}

const removed = "[removed]"

var (
	secretKey = regexp.MustCompile(`(?i)token|password|secret_?(access_?)?key|access_?key|private_?key|^key$|nonce|^values?$|^environment$|url$|^owner$|email`)
	// secretText matches what is secret or personal wherever it stands: a token, a key, a URL's login or an email address.
	secretText = regexp.MustCompile(`\b(?:fm2|fm1[ra]|fo1|tsec|tid)_[\w+/=,-]+|[\w.%+:-]+@[\w-]+\.[\w.-]+`)
)

// scrub returns a body as JSON, without secrets. A body that is not JSON becomes a string.
func scrub(body []byte) json.RawMessage {
	var value any
	if len(body) == 0 {
		return nil
	} else if json.Unmarshal(body, &value) != nil {
		value = string(body)
	}
	encoded, _ := json.Marshal(scrubValue(value, false)) // What was decoded can be encoded.
	return encoded
}

// scrubValue keeps the shape of a secret value, since that is what a probe is about.
func scrubValue(value any, isSecret bool) any {
	switch value := value.(type) {
	case map[string]any:
		for key, member := range value {
			value[key] = scrubValue(member, isSecret || secretKey.MatchString(key))
		}
	case []any:
		for i, item := range value {
			value[i] = scrubValue(item, isSecret)
		}
	case string:
		if isSecret && value != "" {
			return removed
		}
		return secretText.ReplaceAllString(value, removed)
	}
	return value
}

// repliesFile returns the name of the file with the replies of the probe at an index.
func repliesFile(index int) string { return fmt.Sprintf("%02d.json", index+1) }

// WriteReplies writes a file for each probe that ran, with its requests and Fly's replies.
func WriteReplies(folder string, results []Result) error {
	if err := os.MkdirAll(folder, 0o755); err != nil {
		return err
	}
	for i, result := range results {
		if len(result.exchanges) == 0 {
			continue
		}
		content, err := json.MarshalIndent(struct {
			Question  string     `json:"question"`
			Answer    string     `json:"answer"`
			Exchanges []exchange `json:"exchanges"`
		}{result.Question, result.Answer, result.exchanges}, "", "  ")
		if err == nil {
			err = os.WriteFile(filepath.Join(folder, repliesFile(i)), append(content, '\n'), 0o644)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Package releases holds an emulated app's release records, and their forms in REST and GraphQL.
package releases

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator/gql"
)

// Record is a copy of a release.
type Record struct {
	ID      string
	Version int
	// Status is "pending" until a client sets another.
	Status string
	// Strategy is in upper case, as it was sent.
	Strategy string
	Image    string
	// Definition and Metadata are as they were sent. A seeded release has neither.
	Definition, Metadata json.RawMessage
	CreatedAt            time.Time
}

// Create is the REST body of a create.
type Create struct {
	App        string          `json:"app_name"`
	Image      string          `json:"image"`
	Strategy   string          `json:"strategy"`
	Definition json.RawMessage `json:"definition"`
	BuildID    int             `json:"build_id"`
}

// Update is the REST body of an update.
type Update struct {
	Status   string          `json:"status"`
	Metadata json.RawMessage `json:"metadata"`
}

// JSON is a release as REST returns it.
type JSON struct {
	ID        string `json:"id"`
	Version   int    `json:"version"`
	Status    string `json:"status"`
	Strategy  string `json:"strategy"`
	CreatedAt string `json:"created_at"`
	ImageRef  string `json:"image_ref"`
}

// REST returns the release as REST shows it.
func (r Record) REST() JSON {
	return JSON{r.ID, r.Version, r.Status, r.Strategy, r.CreatedAt.UTC().Format(time.RFC3339), r.Image}
}

// GraphQL returns the release as GraphQL shows it.
func (r Record) GraphQL() gql.Object {
	return gql.Object{
		"id": gql.Is(r.ID), "version": gql.Is(r.Version), "status": gql.Is(r.Status), "imageRef": gql.Optional(r.Image),
		"createdAt": gql.Is(r.REST().CreatedAt), "configDefinition": gql.Is(r.Definition),
	}
}

// Log is the releases of one app. The zero Log is empty. It is not safe for concurrent use.
type Log struct {
	// FailedBecomesCurrent lets a release that failed or was interrupted be the current one.
	FailedBecomesCurrent bool

	records []Record
}

// Seed adds a complete release that has no definition.
func (l *Log) Seed(id string, version int, now time.Time) {
	l.records = append(l.records, Record{ID: id, Version: version, Status: "complete", Strategy: "ROLLING", CreatedAt: now})
}

// Add creates a release with the next version.
func (l *Log) Add(request Create, now time.Time) (Record, error) {
	if !slices.Contains([]string{"BLUEGREEN", "CANARY", "IMMEDIATE", "ROLLING", "ROLLING_ONE", "SIMPLE"}, request.Strategy) {
		return Record{}, fmt.Errorf("%q is not a valid strategy", request.Strategy)
	}
	if !bytes.HasPrefix(request.Definition, []byte("{")) {
		return Record{}, errors.New("definition must be an object")
	}
	record := Record{
		ID: "rel_" + strings.ToLower(rand.Text()), Version: 1, Status: "pending", CreatedAt: now,
		Strategy: request.Strategy, Image: request.Image, Definition: request.Definition,
	}
	if len(l.records) > 0 {
		record.Version = l.records[len(l.records)-1].Version + 1
	}
	l.records = append(l.records, record)
	return record, nil
}

// Has reports whether the log holds the release with an ID.
func (l *Log) Has(id string) bool { return l.index(id) >= 0 }

func (l *Log) index(id string) int {
	return slices.IndexFunc(l.records, func(r Record) bool { return r.ID == id })
}

// Update sets the status and the metadata of a release that the log [Log.Has].
func (l *Log) Update(id string, update Update) (Record, error) {
	if !slices.Contains([]string{"running", "complete", "failed", "interrupted"}, update.Status) {
		return Record{}, fmt.Errorf("%q is not a valid status", update.Status)
	}
	record := &l.records[l.index(id)]
	record.Status, record.Metadata = update.Status, update.Metadata
	return *record, nil
}

// Current returns the app's current release, if it has one.
func (l *Log) Current() (Record, bool) {
	for _, record := range slices.Backward(l.records) {
		if l.FailedBecomesCurrent || record.Status != "failed" && record.Status != "interrupted" {
			return record, true
		}
	}
	return Record{}, false
}

// All returns copies of the releases, oldest first.
func (l *Log) All() []Record {
	all := slices.Clone(l.records)
	for i := range all {
		all[i].Definition, all[i].Metadata = bytes.Clone(all[i].Definition), bytes.Clone(all[i].Metadata)
	}
	return all
}

// Newest returns the releases, newest first. A positive limit bounds their number.
func (l *Log) Newest(limit int) []Record {
	all := l.All()
	slices.Reverse(all)
	if limit > 0 && limit < len(all) {
		return all[:limit]
	}
	return all
}

// Connection resolves GraphQL's list of releases.
func (l *Log) Connection(args struct{ First int }) (gql.Value, error) {
	nodes := gql.List{}
	for _, record := range l.Newest(args.First) {
		nodes = append(nodes, record.GraphQL())
	}
	return gql.Object{"nodes": gql.Holds(nodes)}, nil
}

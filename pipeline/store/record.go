package store

import (
	"encoding/json"
	"errors"
	"fmt"
	"time"
)

// The store's own files in an artifact's folder.
const (
	recordFile  = "record.json"
	itemsFile   = "record.items"
	sourcesFile = "record.sources"
)

// A Record says what an artifact holds and how it was made.
type Record struct {
	Key     Key    `json:"key"`
	Kind    string `json:"kind"`
	Version int    `json:"version"`
	// Settings are in canonical form.
	Settings map[string]string `json:"settings"`
	Inputs   []Input           `json:"inputs,omitempty"`

	// Files are the step's files, by their slash-separated names.
	Files map[string]File `json:"files"`
	// Lists are the store's own lists of the step's items and sources.
	Lists map[string]File `json:"lists,omitempty"`
	// Parts are the parts that are not files.
	Parts map[string]Digest `json:"parts,omitempty"`
	// Lineage has the digests of items, of this artifact or of those above it, that list the rows it was learned from.
	Lineage []Digest `json:"lineage,omitempty"`
	// ItemBytes is the size of the items, which other artifacts may share.
	ItemBytes int64 `json:"item_bytes,omitempty"`

	Summary  [][]Field `json:"summary,omitempty"`
	Warnings []string  `json:"warnings,omitempty"`
	Origin   Origin    `json:"origin"`
}

// An Input is an artifact that a step read.
type Input struct {
	Edge string `json:"edge"`
	Key  Key    `json:"key"`
	// Read is the digest of the parts that were read, and Parts has each of
	// them, unless the whole was read.
	Read  Digest            `json:"read"`
	Parts map[string]Digest `json:"parts,omitempty"`
	// Refer is set when later steps may reach the input through this artifact.
	Refer bool `json:"refer,omitempty"`
}

// A Field is one named value in a row of a step's summary.
type Field struct {
	Name string `json:"name"`
	// Value is text, as JSON has no NaN. Type is "real", "integer", "bool", or empty for text.
	Value string `json:"value"`
	Type  string `json:"type,omitempty"`
}

// An Origin says where and when an artifact was made. It is in no key or digest.
type Origin struct {
	Step    string            `json:"step"`
	Build   string            `json:"build"`
	Host    string            `json:"host"`
	Started time.Time         `json:"started"`
	Seconds float64           `json:"seconds"`
	Notes   map[string]string `json:"notes,omitempty"`
}

// A Source is a file outside the store that a step was given.
type Source struct {
	Setting string `json:"setting"`
	// Name is the file's name, or its path below a pattern's first wildcard.
	Name   string `json:"name"`
	Digest Digest `json:"digest"`
}

// Bytes is the size of the artifact's folder, without its items.
func (r *Record) Bytes() int64 {
	var total int64
	for _, f := range r.allFiles {
		total += f.Size
	}
	return total
}

// allFiles yields every file in the artifact's folder but the record.
func (r *Record) allFiles(yield func(string, File) bool) {
	for _, files := range []map[string]File{r.Files, r.Lists} {
		for name, f := range files {
			if !yield(name, f) {
				return
			}
		}
	}
}

// A record's file is JSON, laid out so that the sum covers a fixed range of bytes.
const (
	recordStart  = `{"sum":"`
	recordMiddle = `","record":`
	recordEnd    = "}\n"
)

func (r *Record) encode() ([]byte, error) {
	body, err := json.Marshal(r)
	return []byte(recordStart + Sum(body).String() + recordMiddle + string(body) + recordEnd), err
}

func decodeRecord(data []byte) (*Record, error) {
	sumEnd := len(recordStart) + 2*len(Digest{})
	start, end := sumEnd+len(recordMiddle), len(data)-len(recordEnd)
	if end < start || Sum(data[start:end]).String() != string(data[len(recordStart):sumEnd]) {
		return nil, errors.New("its record does not match its checksum")
	}
	record := new(Record)
	if err := json.Unmarshal(data[start:end], record); err != nil {
		return nil, fmt.Errorf("its record: %w", err)
	}
	return record, nil
}

package pipeline

import "github.com/dcid/dcid/pipeline/store"

// A Digest is the hash of some content; [store.Sum] and [store.NewHash] make one.
type Digest = store.Digest

// A File is a setting that names a source file, which exists by the time of
// Check. Its content and its extension are in the key; its path is not. The tag
// `missing:"…"` adds advice to the error for a file that is not there.
type File struct {
	// Path is absolute, or empty when an optional file was not set.
	Path string
	// Digest is the hash of the content. An artifact that needs the file later
	// keeps this, and asks [Artifact.Source] for the path.
	Digest Digest
}

// A Pattern is a setting that names many source files, at least one. In it, *
// stands for any text within a name, and {field} for text that is captured; a
// field that stands twice has the same text in both places. The key holds each
// match's fields, content and extension, and no path.
type Pattern struct {
	// Text is the pattern as an absolute path, for messages. It is empty when an
	// optional pattern was not set.
	Text string
	// Fields are the names in braces, in order of first appearance.
	Fields []string
	// Matches are sorted by their values, then by digest.
	Matches []Match

	identity Digest
}

// A Match is a file that fits a [Pattern]. A link that leads nowhere is one too, with the zero digest.
type Match struct {
	File
	// Values holds the text of each of the pattern's fields.
	Values []string
	// Others are further values that would fit the path: in a_b_c.nii, the field
	// of {id}_*.nii may be a_b as well as a.
	Others [][]string
}

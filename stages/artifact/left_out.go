package artifact

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/pipeline"
)

// LeftOutFile lists the rows that a step left out. Any artifact may have one.
var LeftOutFile = Records[LeftOut]{"left_out.parquet"}

// LeftOut is a row that a step did not use.
type LeftOut struct {
	ID     string `column:"id"`
	Reason string `column:"reason"`
}

const leftOutPrefix = "left out "

// WarnLeftOut tells the user how many rows were left out and why, with the first
// ids, and adds them all to the step's [LeftOutFile]. why follows "with".
func WarnLeftOut(job *pipeline.Job, ids []string, why string) {
	if len(ids) == 0 || !job.Warnf("%s%d with %s: %s", leftOutPrefix, len(ids), why, SomeOf(ids)) {
		return
	}
	rows := make([]LeftOut, len(ids))
	for i, id := range ids {
		rows[i] = LeftOut{id, why}
	}
	all, path := Tabulate(rows...), job.Path(LeftOutFile.Name)
	if earlier, err := table.ReadParquet(path); err == nil {
		all = table.Stack(earlier, all)
	}
	if err := all.WriteParquet(path); err != nil {
		job.Warnf("could not list them all: %v", errors.Join(err, os.Remove(path)))
	}
}

// ReadLeftOut gives the rows that an artifact's step left out, if any.
func ReadLeftOut(a *pipeline.Artifact) ([]LeftOut, error) {
	if !a.Has(LeftOutFile.Name) {
		return nil, nil
	}
	return LeftOutFile.read(a.Input())
}

// ListsLeftOut reports whether one of an artifact's warnings only repeats its [LeftOutFile].
func ListsLeftOut(a *pipeline.Artifact, warning string) bool {
	return strings.HasPrefix(warning, leftOutPrefix) && a.Has(LeftOutFile.Name)
}

// SomeOf lists the first ten names for a message, and counts the rest.
func SomeOf(names []string) string {
	const listed = 10
	if len(names) <= listed {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:listed], ", "), len(names)-listed)
}

// IDsMissing lists the ids that are not among the others.
func IDsMissing(ids, others []string) []string {
	var missing []string
	for i, row := range table.Lookup(ids, others) {
		if row < 0 {
			missing = append(missing, ids[i])
		}
	}
	return missing
}

package artifact

import (
	"github.com/dcid/dcid/analysis"
	"github.com/dcid/dcid/internal/seq"
	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/pipeline"
)

// SplitFile holds a [Partition].
const SplitFile = "split.parquet"

// ungroupedFile is there if [Partition.Ungrouped] is set.
const ungroupedFile = "ungrouped.json"

// The parts of a split.
const (
	Train      = "train"
	Validation = "validation"
	Test       = "test"
)

// Parts lists the parts of a split.
var Parts = []string{Train, Validation, Test}

// The columns that say where a row is in a split.
const (
	partColumn  = "part"
	groupColumn = "group"
)

// A Split divides rows into training, validation and test parts.
type Split struct{ *pipeline.Input }

// Sort implements [pipeline.Typed].
func (Split) Sort() pipeline.Sort { return whole(SortSplit) }

// A Division is what a split's settings say of its parts. Splits that differ in it divide the rows differently.
type Division struct {
	Validation, Test float64
	Fold             int
	Seed             int64
	// TestWhere and ValidationWhere are the conditions that name those parts, if any do.
	TestWhere, ValidationWhere string
}

// DescribeSplit gives the division of a [Split].
func DescribeSplit(c *pipeline.Check, d Division) { pipeline.Describe(c, &d) }

func (s Split) division() *Division { return pipeline.Described[*Division](s.Input) }

// CheckHas blames a setting if the split is known to leave a part empty.
func (s Split) CheckHas(setting, part string) error {
	if d := s.division(); d != nil && (part == Test && d.Test == 0 && d.TestWhere == "" || part == Validation && d.Validation == 0 && d.ValidationWhere == "") {
		return pipeline.Errorf(setting, "the split has no %s rows; give it a `%[1]s` share", part)
	}
	return nil
}

// A Partition is the content of a [Split].
type Partition struct {
	// IDs, Parts and Groups have an entry for each row. A group's rows are in one part.
	IDs, Parts, Groups []string
	// Ungrouped is set if the user said that rows which look related are not.
	Ungrouped bool
}

// Write stores the partition as an artifact of [SortSplit].
func (p *Partition) Write(job *pipeline.Job) error {
	if p.Ungrouped {
		if err := job.WriteJSON(ungroupedFile, true); err != nil {
			return err
		}
	}
	return writeWithParts(job, SplitFile, table.New(table.Text(table.ID, p.IDs), table.Text(partColumn, p.Parts), table.Text(groupColumn, p.Groups)))
}

// Read gives the partition. In a running step, the test part has only rows that are
// held out from all of the step's inputs: the others are reported, and are in no part.
func (s Split) Read() (*Partition, error) {
	p, err := s.readAll()
	if err != nil {
		return nil, err
	}
	return p, p.withoutLearned(s.Artifact().Job())
}

func (s Split) readAll() (*Partition, error) {
	t, err := table.ReadParquet(s.Artifact().Path(SplitFile), table.ID, partColumn, groupColumn)
	if err != nil {
		return nil, err
	}
	columns := t.Columns()
	return &Partition{columns[0].Strings(), columns[1].Strings(), columns[2].Strings(), s.Artifact().Has(ungroupedFile)}, nil
}

// Equal reports whether two splits divide the same rows alike.
func (s Split) Equal(other Split) bool {
	a, _ := s.Artifact().Part(SplitFile)
	b, _ := other.Artifact().Part(SplitFile)
	return a == b
}

// RowsIn lists the positions of those ids that are in the part.
func (p *Partition) RowsIn(part string, ids []string) []int {
	rows := []int{}
	for i, row := range table.Lookup(ids, p.IDs) {
		if row >= 0 && p.Parts[row] == part {
			rows = append(rows, i)
		}
	}
	return rows
}

// GroupsOf numbers the groups of ids that are all in the partition, from 0 in order of appearance.
func (p *Partition) GroupsOf(ids []string) []int {
	groups, _ := analysis.Number(seq.Pick(p.Groups, table.Lookup(ids, p.IDs)))
	return groups
}

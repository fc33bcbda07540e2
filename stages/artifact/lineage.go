package artifact

import (
	"errors"
	"io"
	"slices"

	"github.com/dcid/dcid/internal/seq"
	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/pipeline/store"
)

// A lineage is a list of items in the store, each a table of the rows that
// something was fitted to. The pipeline passes it from every step to those below.
// A kind that learns adds to it by [ImageSet.Learn] or [Learn], and [Split.Read]
// takes its rows out of the test part. So no kind can score them as held out.

// notHeldOut is why such a row is left out.
const notHeldOut = "an image or a subject that a model has learned from, and that cannot be held out"

// Learn adds the rows with these ids to the step's lineage.
func Learn(job *pipeline.Job, ids []string) error {
	item, err := tableItem(job, "lineage "+store.NewHash().Add(ids...).Digest().String(), func() (*table.Table, error) {
		return table.New(table.Text(table.ID, ids)), nil
	})
	job.SetLineage(append(job.Lineage(), item)...)
	return err
}

// tableItem is [pipeline.Job.Item] for a table.
func tableItem(job *pipeline.Job, key string, build func() (*table.Table, error)) (pipeline.Item, error) {
	return job.Item(key, asParquet(build))
}

func asParquet(build func() (*table.Table, error)) func(io.Writer) error {
	return func(w io.Writer) error {
		t, err := build()
		if err != nil {
			return err
		}
		parquet := table.NewParquetWriter(w)
		return errors.Join(parquet.Write(t), parquet.Close())
	}
}

// Learned marks the rows that are in the step's lineage, and all others of their
// groups. groups numbers the rows' groups from 0, or is nil.
func Learned(job *pipeline.Job, ids []string, groups []int) ([]bool, error) {
	if groups == nil {
		groups = seq.UpTo(len(ids))
	}
	learnedGroup := make([]bool, len(ids))
	for _, item := range job.Lineage() {
		t, err := table.ReadParquet(item.Path, table.ID)
		if err != nil {
			return nil, err
		}
		for _, row := range table.Lookup(t.IDs(), ids) {
			if row >= 0 {
				learnedGroup[groups[row]] = true
			}
		}
	}
	return seq.Pick(learnedGroup, groups), nil
}

// HeldOut lists those of the rows that are not learned, and warns of the others. It
// blames a setting if none is left.
func HeldOut(job *pipeline.Job, setting string, ids []string, rows []int, learned []bool) ([]int, error) {
	var kept, lost []int
	for _, row := range rows {
		if learned[row] {
			lost = append(lost, row)
		} else {
			kept = append(kept, row)
		}
	}
	if len(kept) == 0 && len(lost) > 0 {
		return nil, pipeline.Errorf(setting, "none of the %d rows to score is held out: a model above this stage has learned from their images or subjects, such as %q; "+
			"give every stage the split that the networks were trained on, with test rows in it", len(lost), ids[lost[0]])
	}
	WarnLeftOut(job, seq.Pick(ids, lost), notHeldOut)
	return kept, nil
}

// withoutLearned takes the rows in the step's lineage out of the test part. They are then in no part.
func (p *Partition) withoutLearned(job *pipeline.Job) error {
	if job == nil || len(job.Lineage()) == 0 {
		return nil
	}
	var groups []int
	if !slices.Equal(p.Groups, p.IDs) {
		groups = p.GroupsOf(p.IDs)
	}
	learned, err := Learned(job, p.IDs, groups)
	if err != nil {
		return err
	}
	test := p.RowsIn(Test, p.IDs)
	if _, err := HeldOut(job, "split", p.IDs, test, learned); err != nil {
		return err
	}
	for _, row := range test {
		if learned[row] {
			p.Parts[row] = ""
		}
	}
	return nil
}

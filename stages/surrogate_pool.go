package stages

import (
	"errors"
	"slices"
	"strings"

	"github.com/dcid/dcid/analysis"
	"github.com/dcid/dcid/internal/seq"
	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/pipeline"
)

// A fitPool is the shared stages of one pair of traits, over folds and seeds.
type fitPool struct {
	fits []*sharedFit
	rows []*table.Table
	// dependenceP is the largest of the fits'. Each tested all subjects, and they
	// differ only as far as their adjustments do.
	dependenceP float64
}

func poolFits(inputs pipeline.Inputs) (*fitPool, error) {
	pool, seen := &fitPool{}, map[pipeline.Digest]bool{}
	for _, in := range inputs {
		a := in.Artifact()
		if seen[a.Digest()] {
			continue // An axis that changes nothing is no retraining.
		}
		seen[a.Digest()] = true
		fit, err1 := readSharedFit(a)
		rows, err2 := table.ReadParquet(a.Path(sharedRowsFile))
		verdict, err3 := table.ReadParquet(a.Path(verdictFile))
		if err := errors.Join(err1, err2, err3); err != nil {
			return nil, err
		}
		pool.fits, pool.rows = append(pool.fits, fit), append(pool.rows, rows)
		pool.dependenceP = max(pool.dependenceP, numbersOf(verdict, "p_dependence")[0])
		if first, this := pool.fits[0].describeTraits(), fit.describeTraits(); this != first {
			return nil, pipeline.Errorf("shared", "one fit is of %s and another of %s, which cannot be pooled; list only folds and seeds in `over`", first, this)
		}
	}
	return pool, nil
}

func (f *sharedFit) describeTraits() string {
	var names []string
	for _, trait := range f.Traits {
		name := trait.Label
		if len(trait.Adjust) > 0 {
			name += " (adjusted for " + strings.Join(trait.Adjust, ", ") + ")"
		}
		names = append(names, name)
	}
	return strings.Join(names, " with ")
}

// A repeat is fits whose test rows do not overlap: the folds of one cross-fit.
type repeat struct {
	fits []*sharedFit
	held []*table.Table
	ids  map[string]bool
}

// repeats puts each fit into the first repeat that has none of its test rows, so
// that no axis has to be declared the fold or the seed.
func (p *fitPool) repeats() []*repeat {
	var repeats []*repeat
	for i, fit := range p.fits {
		held := heldOutRows(p.rows[i])
		ids := held.IDs()
		at := slices.IndexFunc(repeats, func(r *repeat) bool {
			return !slices.ContainsFunc(ids, func(id string) bool { return r.ids[id] })
		})
		if at < 0 {
			at, repeats = len(repeats), append(repeats, &repeat{ids: make(map[string]bool, len(ids))})
		}
		r := repeats[at]
		r.fits, r.held = append(r.fits, fit), append(r.held, held)
		for _, id := range ids {
			r.ids[id] = true
		}
	}
	return repeats
}

// heldOut gives ψ1's and ψ2's held-out rows, by repeat.
func (p *fitPool) heldOut() (sides [2][]analysis.HeldOut) {
	repeats := p.repeats()
	var tables []*table.Table
	var labels []string
	for _, r := range repeats {
		t := table.Stack(r.held...)
		tables, labels = append(tables, t), append(labels, columnOf(t, "group").Strings()...)
	}
	groups, _ := analysis.Number(labels)
	for i, t := range tables {
		for side, n := range [][2]string{{"1", "2"}, {"2", "1"}} {
			h := analysis.HeldOut{
				Psi: numbersOf(t, "psi"+n[0]), Twin: numbersOf(t, "twin"+n[0]),
				Own: numbersOf(t, "y"+n[0]), Other: numbersOf(t, "y"+n[1]), Groups: groups[:t.Len()],
			}
			for _, fit := range repeats[i].fits {
				h.Fits = append(h.Fits, [2]analysis.Surrogate{fit.Psi1, fit.Psi2}[side])
			}
			sides[side] = append(sides[side], h)
		}
		groups = groups[t.Len():]
	}
	return sides
}

// surrogates gives each row its mean ψ over the fits that held it out. A row
// that none held out gets the mean over all, and held_out false.
func (p *fitPool) surrogates() *table.Table {
	var all, held []*table.Table
	for _, rows := range p.rows {
		t, part := table.New(columnOf(rows, table.ID), columnOf(rows, "psi1"), columnOf(rows, "psi2")), columnOf(rows, "part")
		all = append(all, t)
		held = append(held, t.Take(slices.DeleteFunc(seq.UpTo(t.Len()), func(row int) bool { return part.String(row) != partTest })))
	}
	everywhere, heldOut := meanByID(all, "psi1", "psi2"), meanByID(held, "psi1", "psi2")
	rows, flags := table.Lookup(everywhere.IDs(), heldOut.IDs()), make([]bool, everywhere.Len())
	for i := range rows {
		if flags[i] = rows[i] >= 0; !flags[i] {
			rows[i] = heldOut.Len() + i
		}
	}
	return table.Stack(heldOut, everywhere).Take(rows).With(table.Bool("held_out", flags))
}

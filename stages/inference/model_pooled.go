package inference

import (
	"context"
	"maps"
	"runtime"
	"slices"
	"strconv"
	"sync"

	"github.com/dcid/dcid/analysis"
	"github.com/dcid/dcid/imaging/images"
	"github.com/dcid/dcid/internal/seq"
	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/stages/artifact"
	"github.com/dcid/dcid/stages/model"
)

// Export writes one model that pools the fits, if they all read the same images.
func (*surrogate) Export(ctx context.Context, a *pipeline.Artifact, dir string) error {
	psi := artifact.Surrogate{Input: a.Input()}
	all := psi.Fits()
	if slices.ContainsFunc(all, func(fit artifact.Shared) bool {
		return !hasImages(fit.Pairs()) || imagesOf(fit.Pairs()).Digest() != imagesOf(all[0].Pairs()).Digest()
	}) {
		return nil
	}
	pool, err := poolFits(all)
	if err != nil {
		return err
	}
	verdict, err := psi.Verdict()
	if err != nil {
		return err
	}
	var pooled *model.Model
	for k, align := range pool.folds.Alignments() {
		m, err := modelOf(ctx, pool.inputs[k])
		if err != nil {
			return err
		}
		m.Study.Align = &align
		for side, scores := range pool.folds[k].Scores {
			m.Study.Negated = m.Study.Negated || !maps.Equal(scores, m.Sides[side].Scores)
			m.Sides[side].Scores, m.Study.Fit.Traits[side].Scores = scores, scores
		}
		if pooled == nil {
			pooled = m
		} else {
			pooled.Others = append(pooled.Others, m)
		}
	}
	pooled.Found, pooled.Reason, pooled.Undetermined = verdict.Found, verdict.Reason, verdict.Undetermined
	tolerance, err := strconv.ParseFloat(a.Setting("tolerance"), 64)
	if err != nil {
		return err
	}
	pooled.Tolerance = &tolerance
	return writeModel(pooled, imagesOf(all[0].Pairs()), dir)
}

// studyOf is what a fit's model needs to be pooled and scored.
func studyOf(ctx context.Context, shared artifact.Shared) (*model.Study, error) {
	fit, fold, err := shared.Fold()
	if err != nil {
		return nil, err
	}
	known, err := recognize(ctx, imagesOf(shared.Pairs()))
	if err != nil {
		return nil, err
	}
	study := &model.Study{Fit: *fit}
	split, err := shared.Pairs().Split().Read()
	if err != nil {
		return nil, err
	}
	inSplit := table.Lookup(fold.IDs, split.IDs)
	for row, image := range table.Lookup(fold.IDs, known.ids) {
		if image >= 0 && !fold.Test[row] && inSplit[row] >= 0 {
			study.Learned = append(study.Learned, known.hashes[image]...)
		}
	}
	slices.Sort(study.Learned)
	study.Learned = slices.Compact(study.Learned)
	return study, nil
}

// recognizable has hashes for each of a set's images.
type recognizable struct {
	ids    []string
	hashes [][]int
}

// recognized spares the folds of a study from reading their images again. It is by the artifact's path.
var recognized sync.Map

// recognize gives each image's content hash. A scan's silhouette joins it, if it tells the scans apart, because
// registering a scan again on another processor may round it differently.
func recognize(ctx context.Context, data artifact.Images) (recognizable, error) {
	read, _ := recognized.LoadOrStore(data.Artifact().Path(""), sync.OnceValues(func() (r recognizable, err error) {
		set, err := data.Open()
		if err != nil {
			return r, err
		}
		defer set.Close()
		prints, err := images.Fingerprints(ctx, set, seq.UpTo(set.Len()), runtime.GOMAXPROCS(0))
		var contents, silhouettes []int
		for _, p := range prints {
			contents, silhouettes = append(contents, p.Content), append(silhouettes, p.Silhouette)
		}
		_, distinct := analysis.Number(contents)
		_, distinctSilhouettes := analysis.Number(silhouettes)
		r.ids = set.IDs
		for _, p := range prints {
			r.hashes = append(r.hashes, []int{p.Content})
			if set.AreScans() && distinctSilhouettes == distinct {
				r.hashes[len(r.hashes)-1] = []int{p.Content, p.Silhouette}
			}
		}
		return r, err
	}))
	return read.(func() (recognizable, error))()
}

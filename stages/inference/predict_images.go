package inference

import (
	"cmp"
	"context"

	"github.com/dcid/dcid/imaging/volume"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/stages/artifact"
	"github.com/dcid/dcid/stages/model"
	"github.com/dcid/dcid/stages/training"
)

type scanMask struct {
	Scan pipeline.File `yaml:"scan" help:"a scan of the cohort"`
	Mask pipeline.File `yaml:"mask" help:"its mask"`
}

func (s *predict) checkImages() error {
	scans, areScans := artifact.As[artifact.Scans](s.Data.Input)
	switch m := s.model; {
	case m.Scans != nil && !areScans:
		return pipeline.Errorf("data", "the model takes scans as they are, and resamples them itself; name the load_nifti stage")
	case m.Scans != nil && scans.Channels() != m.Scans.Channels():
		return pipeline.Errorf("data", "the model takes %d scans of each subject, and these have %d", m.Scans.Channels(), scans.Channels())
	case m.TakesPictures() && !s.Data.Is(artifact.SortPictures):
		return pipeline.Errorf("data", "the model takes picture files as they are, and resizes them itself; name the load_images stage")
	case m.Scans == nil && areScans:
		return pipeline.Errorf("data", "the model takes arrays, and these are scans")
	case (m.Scans != nil && m.Scans.Mask == volume.OwnMask) != (s.Masks != nil):
		return pipeline.Errorf("masks", "must be given if, and only if, each of the study's scans had a mask of its own")
	}
	return nil
}

// apply gives a row for each image, whose ids these are.
func (s *predict) apply(ctx context.Context, job *pipeline.Job, ids []string) (model.Applied, error) {
	device, err := training.OpenDevice(job)
	if err != nil {
		return model.Applied{}, err
	}
	defer device.Close()
	if s.model.TakesPictures() {
		_, paths, err := artifact.Pictures(s.Data).Locate()
		if err != nil {
			return model.Applied{}, err
		}
		return s.model.ApplyPictures(ctx, device, paths, ids, job.Threads())
	}
	if s.model.Scans == nil {
		set, err := s.Data.Images().Open()
		if err != nil {
			return model.Applied{}, err
		}
		defer set.Close()
		return s.model.ApplyImages(ctx, device, set, ids)
	}
	subjects, err := s.subjects(ids)
	if err != nil {
		return model.Applied{}, err
	}
	progress := job.Progress(int64(len(ids)), "scans")
	applied, flags, err := s.model.PredictScans(ctx, device, subjects, model.ScanOptions{Threads: job.Threads(), KeepFlagged: s.Keep, Progress: progress.Add})
	for _, flag := range flags {
		if s.Keep {
			job.Warnf("%s is flagged, and is used all the same: %s", flag.ID, flag.Reason)
		} else {
			artifact.WarnLeftOut(job, []string{flag.ID}, "a flagged scan: "+flag.Reason)
		}
	}
	return applied, err
}

func (s *predict) subjects(ids []string) ([]model.Subject, error) {
	source := artifact.Scans(s.Data)
	scans, err := source.Read()
	if err != nil {
		return nil, err
	}
	masks := map[pipeline.Digest]string{}
	for _, m := range s.Masks {
		masks[m.Scan.Digest] = m.Mask.Path
	}
	subjects := make([]model.Subject, len(scans))
	for row, scan := range scans {
		subjects[row] = model.Subject{ID: ids[row], Mask: cmp.Or(masks[scan.Header], masks[scan.Voxels])}
		if s.Masks != nil && subjects[row].Mask == "" {
			return nil, pipeline.Errorf("masks", "there is none for %s", ids[row])
		}
		for channel := range source.Channels() {
			files, err := source.Locate(scan.Channel(channel))
			if err != nil {
				return nil, err
			}
			subjects[row].Scans = append(subjects[row].Scans, files.Header)
		}
	}
	return subjects, nil
}

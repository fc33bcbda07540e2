package load

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dcid/dcid/imaging/prepare"
	"github.com/dcid/dcid/imaging/volume"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/stages/artifact"
)

// What the kinds say of themselves in a paper's Methods. See [pipeline.Narrator].

func (*loadNIfTI) Narrate(done pipeline.Done) (string, error) {
	return fmt.Sprintf("We analysed %s scans.", done.Printed("scans")), nil
}

func (*loadArrays) Narrate(done pipeline.Done) (string, error) {
	return fmt.Sprintf("We analysed %s images of shape %s.", done.Printed("images"), done.Printed("shape")), nil
}

func (*loadImages) Narrate(done pipeline.Done) (string, error) {
	return fmt.Sprintf("We analysed %s pictures.", done.Printed("images")), nil
}

func (*renderShapes) Narrate(done pipeline.Done) (string, error) {
	return fmt.Sprintf("We analysed %s synthetic scenes, which dcid rendered.", done.Printed("images")), nil
}

func (*loadShapes3D) Narrate(pipeline.Done) (string, error) {
	return "We analysed images from the Shapes3D data set.", nil
}

func (*loadFeatures) Narrate(done pipeline.Done) (string, error) {
	return fmt.Sprintf("Sets of %s features of %s images were imported from other software.", done.Printed("features"), done.Printed("rows")), nil
}

var normalizations = map[volume.Normalization]string{
	volume.ZScore: ", and each image's intensities were standardised", volume.MinMax: ", and each image's intensities were scaled to their range",
}

func (*downsample) Narrate(done pipeline.Done) (string, error) {
	var sentences []string
	for _, step := range done {
		p, err := artifact.Cohort{Input: step.Artifact().Input()}.Preprocessing()
		if err != nil {
			return "", err
		}
		var sentence string
		switch {
		case p.Scans != nil:
			sentence = narrateRecipe(p.Scans)
		case p.Arrays != nil:
			sentence = narrateResizing(*p.Arrays)
		case p.Pictures != nil:
			sentence = narrateResizing(p.Pictures.Resizing)
		}
		if !slices.Contains(sentences, sentence) {
			sentences = append(sentences, sentence)
		}
	}
	return strings.Join(sentences, " "), nil
}

var aspects = map[string]string{volume.Crop: "cropped about their middle and ", volume.Pad: "padded and "}

func narrateResizing(r volume.Resizing) string {
	return fmt.Sprintf("Images were %sresampled to %s%s.", aspects[r.Aspect], product(r.To[:len(r.To)-1]), normalizations[r.Normalize])
}

func narrateRecipe(r *prepare.Recipe) string {
	placed, target := "centred on their foreground", "the cohort's own mean"
	if r.Template.Lattice.Len() > 0 {
		target = "a template"
	} else if r.Grid.Space != nil {
		target += ", itself registered to a template,"
	}
	switch {
	case r.Registration != "":
		placed = fmt.Sprintf("registered to %s by a %s transform", target, strings.Replace(r.Registration, prepare.Affine, "12-parameter affine", 1))
	case r.Grid.Space != nil || r.Grid.Trusted:
		placed = "kept in their common space"
	}
	if r.Mask != "" {
		placed = "masked, " + placed
	}
	v := r.Grid.Voxel
	text := fmt.Sprintf("Scans were %s and resampled once to %s voxels of %.3g × %.3g × %.3g mm%s.", placed, product(r.Grid.Shape[:]), v[0], v[1], v[2], normalizations[r.Normalize])
	if len(r.Norms) > 0 {
		text += " Each scan was checked automatically against the cohort."
	}
	return text
}

func product(shape []int) string {
	return strings.ReplaceAll(strings.Trim(fmt.Sprint(shape), "[]"), " ", " × ")
}

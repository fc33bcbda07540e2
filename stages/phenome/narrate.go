package phenome

import (
	"fmt"

	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/stages/artifact"
)

// What the kinds say of themselves in a paper's Methods. See [pipeline.Narrator].

func (*screen) Narrate(done pipeline.Done) (string, error) {
	rows, err := artifact.Screen{Input: done[0].Artifact().Input()}.Read()
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("We screened %s against %d measures%s. Ridge regressions on the voxels predicted each in held-out data, and the part of each correlation "+
		"that the images carry was estimated by a doubly robust score. The false discovery rate was controlled by Benjamini and Hochberg's method.",
		done.Setting("value").List("and"), len(rows), narrateAdjust(done)), nil
}

func (*associate) Narrate(done pipeline.Done) (string, error) {
	return fmt.Sprintf("Held-out surrogates were correlated with other measures%s. A measure's p-value was the largest of those for the surrogate and for the two traits, "+
		"whose directions had to agree, and the false discovery rate was controlled for each surrogate by Benjamini and Hochberg's method.", narrateAdjust(done)), nil
}

func narrateAdjust(done pipeline.Done) string {
	if adjust := done.Setting("adjust"); adjust != nil {
		return ", adjusting for " + adjust.Items().List("and")
	}
	return ""
}

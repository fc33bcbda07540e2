package training

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dcid/dcid/pipeline"
)

// Narrate implements [pipeline.Narrator].
func (*train) Narrate(done pipeline.Done) (string, error) {
	networks := slices.DeleteFunc(slices.Clone(done), func(step *pipeline.Step) bool { return pipeline.Done{step}.Note("epochs") == nil })
	var sentences []string
	if len(networks) < len(done) {
		sentences = append(sentences, "Ridge regressions on the voxels were fitted to the traits, with their penalties chosen by leave-one-out cross-validation.")
	}
	if len(networks) == 0 {
		return sentences[0], nil
	}
	network := fmt.Sprintf("A convolutional network (dcid's %s) was trained", networks.Setting("model"))
	tuned := slices.DeleteFunc(slices.Clone(networks), func(step *pipeline.Step) bool { return pipeline.Done{step}.Note(tunedNote) == nil })
	if len(tuned) == len(networks) {
		network = "A pretrained network was fine-tuned, with a new head,"
	} else if len(tuned) > 0 {
		network = "A network was trained, or a pretrained one fine-tuned,"
	}
	sentences = append(sentences, fmt.Sprintf("%s to predict each trait from the images, with AdamW, "+
		"for up to %s epochs (batch size %s, learning rate %s, weight decay %s).",
		network, networks.Note("epochs"), networks.Note("batch"), networks.Note("rate"), networks.Note("decay")))
	if shift := networks.Note("shift"); shift.String() != "0" {
		sentences = append(sentences, fmt.Sprintf("Training images were shifted at random by up to %s voxels.", shift))
	}
	if networks.Setting("flip").Has("true") {
		sentences = append(sentences, "They were mirrored at random.")
	}
	var kept pipeline.Values
	members := 1
	for _, epochs := range networks.Note("kept epochs") {
		each := strings.Split(epochs, ", ")
		kept, members = append(kept, each...), max(members, len(each))
	}
	if members > 1 {
		sentences = append(sentences, fmt.Sprintf("Each model averaged %d such networks, cross-fitted within the training set.", members))
	}
	if kept != nil {
		sentences = append(sentences, fmt.Sprintf("The weights of epoch %s were kept; no test data took part in that choice.", kept))
	}
	if slices.ContainsFunc(networks.Note("blend"), func(blend string) bool { return !strings.HasSuffix(blend, "+ 0 linear") }) {
		sentences = append(sentences, "Predictions were stacked with those of a ridge regression on the voxels.")
	}
	return strings.Join(sentences, " "), nil
}

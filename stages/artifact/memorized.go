package artifact

import (
	"github.com/zeebo/xxh3"

	"github.com/dcid/dcid/imaging/images"
	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/trainer/arch"
)

// memorizedFile holds a [Memorized], in a [Network] and in the [Features] that come from it.
const memorizedFile = "memorized.json"

// Memorized lists the rows that a network has passed over more than once. Its values for them
// hold their traits' noise, so a fit on those values would not carry over to new rows.
type Memorized struct {
	IDs []string `json:"ids"`
	// OutOfFold has some of those rows, each with the values that it gets from the parts of the network that held it out.
	OutOfFold []OutOfFoldRow `json:"out_of_fold,omitempty"`
}

// An OutOfFoldRow is a row's entry in [Memorized].
type OutOfFoldRow struct {
	ID string `json:"id"`
	// Image is the [ImageHash] of the image that the values are for.
	Image uint64 `json:"image,omitempty"`
	// First is true if the network that the inner layers belong to held the row out.
	First bool `json:"first,omitempty"`
	// Features and Outputs are the values at the last two layers. In [Features] the first has those of the layer that was extracted.
	Features []float32 `json:"features"`
	Outputs  []float32 `json:"outputs,omitempty"`
}

// ImageHash tells whether a row of another set has the same image.
func ImageHash(set images.Set, row int) (uint64, error) {
	image := make([]byte, images.Bytes(set))
	err := set.Read(row, image)
	return xxh3.Hash(image), err
}

// DeclareMemorized makes the step depend on what [Network.Memorized] reads. Call it from Check.
func (n Network) DeclareMemorized() { n.Reads(memorizedFile) }

// Memorized is nil for a network that has memorised nothing, as far as is known.
func (n Network) Memorized() (*Memorized, error) { return readMemorized(n.Artifact()) }

func readMemorized(a *pipeline.Artifact) (m *Memorized, err error) {
	if a.Has(memorizedFile) {
		err = a.ReadJSON(memorizedFile, &m)
	}
	return m, err
}

// Write stores the list, unless it is nil.
func (m *Memorized) Write(job *pipeline.Job) error {
	if m == nil {
		return nil
	}
	return job.WriteJSON(memorizedFile, m)
}

// At is a network's list as it applies to the values at one of its layers, for a set of images.
func (m *Memorized) At(layer string, set *ImageSet) (*Memorized, error) {
	if m == nil {
		return nil, nil
	}
	at, unseen, ids := &Memorized{}, []string{}, make([]string, len(m.OutOfFold))
	for i, entry := range m.OutOfFold {
		ids[i] = entry.ID
	}
	for i, row := range table.Lookup(ids, set.IDs) {
		entry := m.OutOfFold[i]
		values, last := map[string][]float32{arch.FeaturesLayer: entry.Features, arch.OutputLayer: entry.Outputs}[layer]
		if !last && entry.First {
			unseen = append(unseen, entry.ID)
		}
		if !last || row < 0 {
			continue
		}
		hash, err := ImageHash(set, row)
		if err != nil {
			return nil, err
		}
		if hash == entry.Image {
			at.OutOfFold = append(at.OutOfFold, OutOfFoldRow{ID: entry.ID, Features: values})
		}
	}
	at.IDs = IDsMissing(m.IDs, unseen)
	return at, nil
}

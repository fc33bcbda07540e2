package report

import (
	"bytes"
	"fmt"
	"html/template"
	"image"
	"image/jpeg"
	"mime"
	"os"
	"path"
	"slices"
	"strings"

	"golang.org/x/image/draw"

	"github.com/dcid/dcid/pipeline"
)

const (
	leftOutFile = "left_out.parquet"

	mostWarnings = 20
	mostIDs      = 500
	// thumbnailSide is the longest side of a picture in a sheet, in pixels.
	thumbnailSide = 64
)

// leftOut is the rows that a stage left out for one reason.
type leftOut struct {
	Reason string
	Count  int
	IDs    string
}

// leftOut pools the cells of a sweep, which mostly leave out the same rows.
func (b *builder) leftOut(o pipeline.Output) []leftOut {
	var reasons []string
	ids, seen := map[string][]string{}, map[[2]string]bool{}
	read := map[pipeline.Digest]bool{}
	for _, cell := range o.Cells {
		digest, ok := cell.Artifact.Part(leftOutFile)
		if !ok || read[digest] {
			continue
		}
		read[digest] = true
		t := b.read(cell.Artifact, leftOutFile, "reason")
		if t == nil {
			return nil
		}
		why := column(t, "reason").Strings()
		for row, id := range t.IDs() {
			if ids[why[row]] == nil {
				reasons = append(reasons, why[row])
			}
			if key := [2]string{why[row], id}; !seen[key] {
				seen[key], ids[why[row]] = true, append(ids[why[row]], id)
			}
		}
	}
	var lists []leftOut
	for _, reason := range reasons[:min(len(reasons), mostWarnings)] {
		shown := ids[reason][:min(len(ids[reason]), mostIDs)]
		lists = append(lists, leftOut{reason, len(ids[reason]), strings.Join(shown, ", ") + "." + sampled(len(shown), len(ids[reason]), "ids")})
	}
	return lists
}

// warnings is what the stage's steps told the user, besides the rows that they listed as left out.
func (b *builder) warnings(o pipeline.Output) []string {
	var warnings []string
	for _, cell := range o.Cells {
		for _, warning := range b.stepOf(cell).Record.Warnings {
			listed := strings.HasPrefix(warning, "left out ") && cell.Artifact.Has(leftOutFile)
			if !listed && len(warnings) < mostWarnings && !slices.Contains(warnings, warning) {
				warnings = append(warnings, warning)
			}
		}
	}
	return warnings
}

// A sheet shows many images small, so that a bad one stands out.
type sheet struct {
	Caption string
	Items   []sheetItem
}

type sheetItem struct {
	ID     string
	Source template.URL
}

func (b *builder) sheet(o pipeline.Output) *sheet {
	previewer, ok := o.Kind.Settings.(Previewer)
	if !ok {
		return nil
	}
	preview, err := previewer.Preview(o.Cells[0].Artifact)
	if !b.ok(err) || len(preview.IDs) == 0 {
		return nil
	}
	caption := "The images."
	if len(preview.Views[0]) > 1 {
		caption = "The middle axial and sagittal slices of each volume. Look for one that is cut off, turned or empty."
	}
	s := &sheet{Caption: captioned(cellLabel(o, o.Cells[0]), caption) + sampled(len(preview.IDs), preview.Total, "images")}
	for i, id := range preview.IDs {
		var encoded bytes.Buffer
		b.ok(jpeg.Encode(&encoded, thumbnail(preview.Views[i]), &jpeg.Options{Quality: 85}))
		s.Items = append(s.Items, sheetItem{id, dataURL("image/jpeg", encoded.Bytes())})
	}
	return s
}

// thumbnail puts pictures side by side, each in a square.
func thumbnail(views []image.Image) image.Image {
	out := image.NewRGBA(image.Rect(0, 0, thumbnailSide*len(views), thumbnailSide))
	for i, view := range views {
		size := view.Bounds().Size()
		size = size.Mul(thumbnailSide).Div(max(size.X, size.Y))
		corner := image.Pt((2*i+1)*thumbnailSide-size.X, thumbnailSide-size.Y).Div(2)
		draw.ApproxBiLinear.Scale(out, image.Rectangle{corner, corner.Add(size)}, view, view.Bounds(), draw.Src, nil)
	}
	return out
}

// storedPictures shows the pictures that a stage drew itself.
func (b *builder) storedPictures(o pipeline.Output) []figure {
	const cells, largest = 3, 2 << 20
	var figures []figure
	for _, cell := range spread(o.Cells, cells) {
		for _, name := range cell.Artifact.Exports() {
			if extension := path.Ext(name); extension != ".png" && extension != ".svg" {
				continue
			}
			if data, err := os.ReadFile(cell.Artifact.Path(name)); b.ok(err) && len(data) <= largest {
				figures = append(figures, figure{
					Source: dataURL(mime.TypeByExtension(path.Ext(name)), data), Wide: true,
					Caption: captioned(cellLabel(o, cell), fmt.Sprintf("%s of %s.", name, o.Stage)),
				})
			}
		}
	}
	return figures
}

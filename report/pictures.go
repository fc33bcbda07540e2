package report

import (
	"bytes"
	"context"
	"html/template"
	"image"
	"image/jpeg"
	"os"
	"path"
	"runtime"

	"golang.org/x/image/draw"

	"github.com/dcid/dcid/internal/parallel"
	"github.com/dcid/dcid/internal/seq"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/stages/artifact"
)

// thumbnailSide is the longest side of a picture in a sheet, in pixels.
const thumbnailSide = 64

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
	images, ok := artifact.As[artifact.Images](o.Cells[0].Artifact.Input())
	if !ok || images.Is(artifact.SortScans) {
		return nil
	}
	preview, err := images.Preview()
	if !b.ok(err) || len(preview.IDs) == 0 {
		return nil
	}
	caption := "The images."
	if len(preview.Views[0]) > 1 {
		caption = "The middle axial and sagittal slices of each volume. Look for one that is cut off, turned or empty."
	}
	s := &sheet{Caption: captioned(cellLabel(o, o.Cells[0]), caption) + sampled(len(preview.IDs), preview.Total, "images")}
	s.Items = make([]sheetItem, len(preview.IDs))
	b.ok(parallel.For(context.Background(), runtime.GOMAXPROCS(0), len(s.Items), func(_, i int) (err error) {
		s.Items[i].ID = preview.IDs[i]
		s.Items[i].Source, err = thumbnailURL(preview.Views[i])
		return err
	}))
	return s
}

func thumbnailURL(views []image.Image) (template.URL, error) {
	var encoded bytes.Buffer
	err := jpeg.Encode(&encoded, thumbnail(views), &jpeg.Options{Quality: 85})
	return dataURL("image/jpeg", encoded.Bytes()), err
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

// The pictures that a stage draws itself are large, so they are shown for a few cells, and up to so many bytes.
const pictureCells, largestPicture = 2, 2 << 20

func appendPicture(figures []figure, o pipeline.Output, cell pipeline.Cell, name string, data []byte) []figure {
	if len(data) > largestPicture {
		return figures
	}
	caption := captioned(cellLabel(o, cell), o.Stage+"/"+name+".") + sampled(min(pictureCells, len(o.Cells)), len(o.Cells), "cells")
	return append(figures, figure{Source: dataURL("image/png", data), Caption: caption, Wide: true})
}

func (b *builder) gradCAM(o pipeline.Output) (figures []figure) {
	for _, cell := range seq.Thin(o.Cells, pictureCells) {
		var file bytes.Buffer
		if page, drawn, err := view[artifact.Comparison](cell).GradCAM(); b.ok(err) && drawn && b.ok(page.Encode(&file)) {
			figures = appendPicture(figures, o, cell, artifact.GradCAMPicture, file.Bytes())
		}
	}
	return figures
}

// storedPictures shows the pictures that are in a stage's artifact.
func (b *builder) storedPictures(o pipeline.Output) []figure {
	var figures []figure
	for _, cell := range seq.Thin(o.Cells, pictureCells) {
		for _, name := range cell.Artifact.Exports() {
			if path.Ext(name) != ".png" {
				continue
			}
			if data, err := os.ReadFile(cell.Artifact.Path(name)); b.ok(err) {
				figures = appendPicture(figures, o, cell, name, data)
			}
		}
	}
	return figures
}

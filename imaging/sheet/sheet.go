// Package sheet draws images, and heat maps over them, in a labelled grid.
package sheet

import (
	"errors"
	"image"
	"image/png"
	"os"

	"golang.org/x/image/draw"
	"golang.org/x/image/font"
	"golang.org/x/image/font/gofont/goregular"
	"golang.org/x/image/font/opentype"
	"golang.org/x/image/math/fixed"
)

// Sizes in pixels.
const (
	cellSide = 128
	gap      = 4
	textSize = 14
)

// A Sheet is rows of pictures.
type Sheet struct {
	// Columns has a heading for each column, or none.
	Columns []string
	Rows    []Row
}

// A Row is pictures after a label.
type Row struct {
	Label    string
	Pictures []image.Image
}

// Write saves the sheet as a PNG file.
func (s Sheet) Write(path string) error {
	typeface, err := opentype.Parse(goregular.TTF)
	if err != nil {
		return err
	}
	face, err := opentype.NewFace(typeface, &opentype.FaceOptions{Size: textSize, DPI: 72})
	if err != nil {
		return err
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	return errors.Join(png.Encode(file, s.draw(face)), file.Close())
}

func (s Sheet) draw(face font.Face) image.Image {
	const pitch = cellSide + gap
	var corner image.Point // of the first picture
	columns := 0
	for _, row := range s.Rows {
		corner.X, columns = max(corner.X, font.MeasureString(face, row.Label).Ceil()+4*gap), max(columns, len(row.Pictures))
	}
	if corner.Y = gap; len(s.Columns) > 0 {
		corner.Y += textSize + 2*gap
	}
	page := image.NewRGBA(image.Rect(0, 0, corner.X+columns*pitch, corner.Y+len(s.Rows)*pitch))
	draw.Draw(page, page.Rect, image.White, image.Point{}, draw.Src)
	write := func(text string, box image.Rectangle) {
		left := box.Min.X + max(0, box.Dx()-font.MeasureString(face, text).Ceil())/2
		pen := font.Drawer{Dst: page.SubImage(box).(*image.RGBA), Src: image.Black, Face: face}
		pen.Dot = fixed.P(left, box.Min.Y+box.Dy()/2+textSize/3)
		pen.DrawString(text)
	}
	for k, heading := range s.Columns {
		write(heading, image.Rect(0, 0, cellSide, corner.Y).Add(image.Pt(corner.X+k*pitch, 0)))
	}
	for i, row := range s.Rows {
		write(row.Label, image.Rect(0, 0, corner.X, cellSide).Add(image.Pt(0, corner.Y+i*pitch)))
		for k, picture := range row.Pictures {
			size := picture.Bounds().Size()
			size = size.Mul(cellSide).Div(max(size.X, size.Y))
			at := corner.Add(image.Pt(k, i).Mul(pitch)).Add(image.Pt(cellSide, cellSide).Sub(size).Div(2))
			draw.NearestNeighbor.Scale(page, image.Rectangle{at, at.Add(size)}, picture, picture.Bounds(), draw.Src, nil)
		}
	}
	return page
}

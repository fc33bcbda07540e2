// Package sheet draws images, and heat maps over them, in a labelled grid.
package sheet

import (
	"errors"
	"image"
	"image/png"
	"io"
	"os"

	"golang.org/x/image/draw"
	"golang.org/x/image/font"
	"golang.org/x/image/font/gofont/goregular"
	"golang.org/x/image/font/opentype"
	"golang.org/x/image/math/fixed"
)

// Sizes in pixels.
const (
	cellSide   = 128
	gap        = 4
	textSize   = 14
	lineHeight = textSize + 2*gap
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
	// Captions stand under the first pictures.
	Captions []string
}

// height includes the gap below.
func (r Row) height() int {
	if len(r.Captions) > 0 {
		return cellSide + lineHeight + gap
	}
	return cellSide + gap
}

// Write saves the sheet as a PNG file.
func (s Sheet) Write(path string) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	return errors.Join(s.Encode(file), file.Close())
}

// Encode writes the sheet in the PNG format.
func (s Sheet) Encode(w io.Writer) error {
	typeface, err := opentype.Parse(goregular.TTF)
	if err != nil {
		return err
	}
	face, err := opentype.NewFace(typeface, &opentype.FaceOptions{Size: textSize, DPI: 72})
	if err != nil {
		return err
	}
	return png.Encode(w, s.draw(face))
}

func (s Sheet) draw(face font.Face) image.Image {
	const pitch = cellSide + gap
	var corner image.Point // of the first picture
	columns, height := 0, 0
	for _, row := range s.Rows {
		corner.X, columns = max(corner.X, font.MeasureString(face, row.Label).Ceil()+4*gap), max(columns, len(row.Pictures))
		height += row.height()
	}
	if corner.Y = gap; len(s.Columns) > 0 {
		corner.Y += lineHeight
	}
	page := image.NewRGBA(image.Rect(0, 0, corner.X+columns*pitch, corner.Y+height))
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
	top := corner.Y
	for _, row := range s.Rows {
		write(row.Label, image.Rect(0, top, corner.X, top+cellSide))
		for k, picture := range row.Pictures {
			cell := fitted(picture)
			at := image.Pt(corner.X+k*pitch, top).Add(image.Pt(cellSide, cellSide).Sub(cell.Rect.Size()).Div(2))
			draw.Copy(page, at, cell, cell.Rect, draw.Src, nil)
		}
		for k, caption := range row.Captions {
			write(caption, image.Rect(0, 0, cellSide, lineHeight).Add(image.Pt(corner.X+k*pitch, top+cellSide)))
		}
		top += row.height()
	}
	return page
}

// fitted is the picture with the longer side of a cell.
func fitted(picture image.Image) *image.RGBA {
	size := picture.Bounds().Size()
	size = size.Mul(cellSide).Div(max(size.X, size.Y))
	cell := image.NewRGBA(image.Rect(0, 0, max(1, size.X), max(1, size.Y)))
	draw.NearestNeighbor.Scale(cell, cell.Rect, picture, picture.Bounds(), draw.Src, nil)
	return cell
}

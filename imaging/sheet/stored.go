package sheet

import (
	"bytes"
	"encoding/json"
	"image/png"
)

// A storedRow has each picture as a PNG file, of the size that it is drawn at.
type storedRow struct {
	Label    string
	Captions []string
	Pictures [][]byte
}

// MarshalJSON lets a sheet be stored, and drawn later with other labels.
func (r Row) MarshalJSON() ([]byte, error) {
	stored := storedRow{Label: r.Label, Captions: r.Captions}
	for _, picture := range r.Pictures {
		var file bytes.Buffer
		if err := png.Encode(&file, fitted(picture)); err != nil {
			return nil, err
		}
		stored.Pictures = append(stored.Pictures, file.Bytes())
	}
	return json.Marshal(stored)
}

// UnmarshalJSON is the inverse of [Row.MarshalJSON].
func (r *Row) UnmarshalJSON(data []byte) error {
	var stored storedRow
	if err := json.Unmarshal(data, &stored); err != nil {
		return err
	}
	*r = Row{Label: stored.Label, Captions: stored.Captions}
	for _, file := range stored.Pictures {
		picture, err := png.Decode(bytes.NewReader(file))
		if err != nil {
			return err
		}
		r.Pictures = append(r.Pictures, picture)
	}
	return nil
}

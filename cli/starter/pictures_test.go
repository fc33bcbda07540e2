package starter

import (
	"fmt"
	"image"
	"image/png"
	"path/filepath"
	"strings"
	"testing"

	"github.com/dcid/dcid/internal/testenv"
	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/pipeline/pipelinetest"
	"github.com/dcid/dcid/stages"
)

func TestFoldersOfPictures(t *testing.T) {
	var picture strings.Builder
	if err := png.Encode(&picture, image.NewGray(image.Rect(0, 0, 2, 2))); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		files, table, want string
		rows               int
	}{
		{"cat/0.png cat/1.png dog/0.png cover.png", "", "{label}/{name}.png", 3},
		{"train/cat/0.png train/dog/1.jpg test/cat/0.png", "", "{part}/{label}/{name}.*", 3},
		{"all/000001.jpg all/000002.jpg", "image_id,a,b 000001.jpg,3.5,4 000002.jpg,5.5,6", "all/{image_id}", 2},
		{"img_07.png img_12.png img_13.png", "number,a,b 7,3.5,4 12,5.5,6", "img_{number}.png", 2},
		{"cat/0.png cat/1.png dog/0.png", "kind,name,a,b cat,0,3.5,4.5 cat,1,5.5,6.5 dog,0,1.5,2.5", "{kind}/{name}.png", 3},
		{"ann/left.png ann/right.png bob/left.png", "name,a,b ann,3.5,4 bob,5.5,6", "{name}/{picture_name}.png", 3},
		{"a.png b.png", "", "need a table", 0},
		{"a.png b.png", "id,x,y c,3.5,4 d,5.5,6", "no columns that the tables share", 0},
	} {
		study := pipelinetest.New(t, stages.Kinds)
		for file := range strings.FieldsSeq(c.files) {
			study.Write("in/"+file, picture.String())
		}
		r := Request{Scans: filepath.Join(study.Dir, "in"), Dir: study.Dir} // The folder's content decides.
		if c.table != "" {
			r.Tables, r.Traits = []string{study.Write("t.csv", strings.ReplaceAll(c.table, " ", "\n"))}, []string{"a", "b"}
		}
		got, err := New(r)
		if c.rows == 0 {
			testenv.WantError(t, err, c.want)
			continue
		}
		if err != nil || !got.Complete || !strings.Contains(string(got.Text), fmt.Sprintf("/in/%s\"\n", c.want)) {
			t.Errorf("%s gave %+v, error %v", c.files, got, err)
			continue
		}
		result, err := study.Try(string(got.Text)) // The pictures are too few to split.
		if result == nil {
			t.Fatal(err)
		}
		if rows, err := table.ReadParquet(result.Artifact("pictures").Path("table.parquet")); err != nil || rows.Len() != c.rows {
			t.Errorf("%s gave the rows %v, error %v", c.files, rows, err)
		}
	}
}

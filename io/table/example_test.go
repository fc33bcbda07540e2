package table_test

import (
	"fmt"
	"log"

	"github.com/dcid/dcid/io/table"
)

// The file is a spreadsheet's export, with a title, semicolons, decimal commas and a total.
func ExampleReadFile() {
	t, err := table.ReadFile("testdata/cohort.csv", table.ReadOptions{Text: []string{"id"}})
	if err != nil {
		log.Fatal(err)
	}
	weights, err := t.Floats("weight")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(t.IDs(), weights, t.Skipped().Summaries)
	// Output: [007 008 009] [70.5 NaN 81.25] [Total]
}

func ExampleJoin() {
	ages := table.New(table.Text("id", []string{"a", "b"}), table.Int("age", []int{30, 40}))
	volumes := table.New(table.Text("id", []string{"c", "a"}), table.Float64("volume", []float64{1.5, 1.25}))
	joined, err := table.Join(ages, volumes, table.JoinOptions{On: []string{"id"}})
	if err != nil {
		log.Fatal(err)
	}
	for _, c := range joined.Columns() {
		fmt.Printf("%s %q\n", c.Name(), c.Strings())
	}
	// Output:
	// id ["a" "b" "c"]
	// age ["30" "40" ""]
	// volume ["1.25" "" "1.5"]
}

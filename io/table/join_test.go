package table

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	_ "github.com/dcid/dcid/internal/seeded"
	"github.com/dcid/dcid/internal/testenv"
)

func TestJoin(t *testing.T) {
	subjects := func() *Table { return New(Text(ID, []string{"a", "b7", "c"}), Int("age", []int{1, 2, 3})) }
	sessions := func() *Table {
		return New(Text(ID, []string{"d", "b07", "a", "b07"}), Int("age", []int{40, 20, 10, 21}))
	}
	on := JoinOptions{On: []string{ID}}
	got, err := Join(subjects(), sessions(), on)
	must(t, err)
	if want := "id text a|b7|b7|c|d; age int 1|2|2|3|; age_2 int 10|20|21||40"; summary(got) != want {
		t.Errorf("got %q, want %q", summary(got), want)
	}
	_, err = Join(subjects(), New(Text(ID, []string{"sub-a"})), on)
	testenv.WantError(t, err, `"a"`, `"sub-a"`)
	testenv.WantError(t, sessions().CheckUnique(ID), `rows 2 and 4 have the same id, "b07"`)
	must(t, sessions().CheckUnique(ID, "age"))
}

func TestRespell(t *testing.T) {
	for _, c := range []struct{ ids, others, want string }{
		{"7 8.0 s9 1.5", "007 8 s09 1.05", "007 8 s09 1.5"},
		{"007 7", "7", "007 7"},
		{"07", "7 007", "several ways"},
	} {
		got, err := Respell(strings.Fields(c.ids), strings.Fields(c.others))
		if strings.Join(got, " ") != c.want && !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("%s among %s: got %q, %v", c.ids, c.others, got, err)
		}
	}
	_, err := Common([]string{"9", "10"}, []string{"09", "10"})
	testenv.WantError(t, err, "leading zeros")
}

func TestIDsHaveOneOrder(t *testing.T) {
	ids := rapid.SliceOfN(rapid.StringMatching(`[a_019]{0,4}`), 0, 8)
	rapid.Check(t, func(t *rapid.T) {
		list := ids.Draw(t, "ids")
		if a, b := SortIDs(list), SortIDs(rapid.Permutation(list).Draw(t, "shuffled")); !slices.Equal(a, b) {
			t.Fatalf("%q and %q", a, b)
		}
	})
	if got := SortIDs([]string{"s10", "s2", "s02"}); !slices.Equal(got, []string{"s02", "s2", "s10"}) {
		t.Errorf("got %q", got)
	}
}

func TestCountingFromZeroAndFromOneIsRefused(t *testing.T) {
	numbers, ids := RowNumbers(3), []string{"3", "1", "2"}
	for _, sides := range [][2][]string{{numbers, ids}, {ids, numbers}} {
		if _, err := Common(sides[0], sides[1]); err == nil || !strings.Contains(err.Error(), "such as 1 to 3") {
			t.Errorf("%q: got %v", sides, err)
		}
	}
	if got, err := Common(numbers, ids[1:]); err != nil || !slices.Equal(got, ids[1:]) {
		t.Errorf("a subset gave %q, %v", got, err)
	}
}

func TestLookup(t *testing.T) {
	ids := rapid.SliceOfNDistinct(rapid.StringMatching(`[a-f]`), 0, 5, rapid.ID)
	rapid.Check(t, func(t *rapid.T) {
		want, have := ids.Draw(t, "want"), ids.Draw(t, "have")
		for i, row := range Lookup(want, have) {
			if row != slices.Index(have, want[i]) {
				t.Fatalf("%q is found at %d", want[i], row)
			}
		}
	})
}

func TestStackWidensKinds(t *testing.T) {
	got := Stack(
		New(Int("n", []int{1}), Int("label", []int{7}), Bool("only", []bool{true})),
		New(Text("label", []string{"x"}), Float32("n", []float32{2.5})),
	)
	if want := "n float64 1|2.5; label text 7|x; only bool true|"; summary(got) != want {
		t.Errorf("got %q, want %q", summary(got), want)
	}
}

package table

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	_ "github.com/dcid/dcid/internal/seeded"
)

func TestJoin(t *testing.T) {
	subjects := New(Text(ID, []string{"a", "b", "c"}), Int("age", []int{1, 2, 3}))
	sessions := New(Text(ID, []string{"d", "b", "a", "b"}), Int("age", []int{40, 20, 10, 21}))
	got, err := Join(subjects, sessions, ID)
	must(t, err)
	if want := "id text a|b|b|c|d; age int 1|2|2|3|; age_2 int 10|20|21||40"; summary(got) != want {
		t.Errorf("got %q, want %q", summary(got), want)
	}
	_, err = Join(subjects, New(Text(ID, []string{"sub-a"})), ID)
	if err == nil || !strings.Contains(err.Error(), `"a"`) || !strings.Contains(err.Error(), `"sub-a"`) {
		t.Errorf("got %v, want an id from each side", err)
	}
	if err := sessions.CheckUnique(ID); err == nil || !strings.Contains(err.Error(), `rows 2 and 4 have the same id, "b"`) {
		t.Errorf("got %v, want the repeated id", err)
	}
	must(t, sessions.CheckUnique(ID, "age"))
}

func TestCountingFromZeroAndFromOneIsRefused(t *testing.T) {
	numbers, ids := RowNumbers(3), []string{"3", "1", "2"}
	for _, sides := range [][2][]string{{numbers, ids}, {ids, numbers}} {
		if _, err := Common(sides[0], sides[1]); err == nil || !strings.Contains(err.Error(), "from 1 to 3") {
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

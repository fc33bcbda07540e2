package subjects

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/dcid/dcid/io/table"
)

var (
	// A piece of a path is T1 or T2, a number, a word, or one other letter. An id is some pieces in a row.
	piece     = regexp.MustCompile(`[tT][12](?:w|\b)|\d+|\pL+|.`)
	extension = regexp.MustCompile(`(?i)(\.nifti)?\.(nii|hdr|img|mg[hz])(\.gz)?$`)
)

// Pieces cuts a path's name into the pieces that ids are made of.
func Pieces(name string) []string { return piece.FindAllString(name, -1) }

// CutExtension parts a scan's path from its extensions.
func CutExtension(path string) (stem, end string) {
	end = extension.FindString(path)
	return path[:len(path)-len(end)], end
}

// A Mention is an id that stands in a path, from one byte up to another. The zero value is none.
type Mention struct {
	// ID is as the table spells it.
	ID         string
	Start, End int
}

// A spot is a place that many paths have: a folder's or file's name, by its level, and a piece of that.
// Negative numbers count from the end.
type spot struct{ level, piece int }

// anywhere is the spot of an id that has letters too, and so would hardly stand in a path by chance.
var anywhere = spot{level: 1 << 30}

// InPaths finds the id that stands in each path, whose names are parted by slashes.
// A number may be in a path by chance, as a run's or a date's. So it takes the ids
// from one spot in all paths: the one that holds the most distinct ids.
func InPaths(paths, ids []string) []Mention {
	known := NewSpeller(ids)
	bySpot := map[spot]map[int]Mention{}
	for i, path := range paths {
		known.mentions(path, func(m Mention, spots ...spot) {
			if len(m.ID) > 2 && strings.Trim(m.ID, "0123456789") != "" {
				spots = append(spots, anywhere)
			}
			for _, s := range spots {
				if bySpot[s] == nil {
					bySpot[s] = map[int]Mention{}
				}
				if old := bySpot[s][i]; m.End-m.Start > old.End-old.Start {
					bySpot[s][i] = m
				}
			}
		})
	}
	found, best := make([]Mention, len(paths)), []int{}
	var chosen map[int]Mention
	for _, s := range slices.SortedFunc(maps.Keys(bySpot), func(a, b spot) int { return cmp.Or(b.level-a.level, b.piece-a.piece) }) {
		distinct, length, start := map[string]bool{}, 0, 0
		for _, m := range bySpot[s] {
			distinct[m.ID], length, start = true, length+m.End-m.Start, start+m.Start
		}
		if merit := []int{len(distinct), len(bySpot[s]), length, -start}; slices.Compare(merit, best) > 0 {
			chosen, best = bySpot[s], merit
		}
	}
	for i, m := range chosen {
		found[i] = m
	}
	return found
}

// A Speller knows some ids, however many leading zeros they are given.
type Speller struct {
	exact   map[string]bool
	plain   map[string]string // empty where several ids have that plain form
	longest int
}

// NewSpeller returns a [Speller] for the ids.
func NewSpeller(ids []string) *Speller {
	s := &Speller{exact: map[string]bool{}, plain: map[string]string{}}
	for _, id := range ids {
		if s.exact[id] || id == "" {
			continue
		}
		plain := table.PlainID(id)
		if _, taken := s.plain[plain]; taken {
			s.plain[plain] = ""
		} else {
			s.plain[plain] = id
		}
		s.exact[id], s.longest = true, max(s.longest, len(Pieces(id)))
	}
	return s
}

// Mentions lists all the ids in a path, by where they start.
func (s *Speller) Mentions(path string) (all []Mention) {
	s.mentions(path, func(m Mention, _ ...spot) { all = append(all, m) })
	return all
}

func (s *Speller) mentions(path string, visit func(Mention, ...spot)) {
	stem, _ := CutExtension(path)
	names, offset := strings.Split(stem, "/"), 0
	for level, name := range names {
		pieces := piece.FindAllStringIndex(name, -1)
		for i, first := range pieces {
			for j := i; j < min(len(pieces), i+s.longest); j++ {
				id := name[first[0]:pieces[j][1]]
				if !s.exact[id] {
					id = s.plain[table.PlainID(id)]
				}
				if up, back := level-len(names), j-len(pieces); id != "" {
					visit(Mention{id, offset + first[0], offset + pieces[j][1]}, spot{level, i}, spot{level, back}, spot{up, i}, spot{up, back})
				}
			}
		}
		offset += len(name) + 1
	}
}

// Package partition divides rows at random, keeping groups whole and strata balanced.
//
// Each group is given a position between 0 and 1, and a part is an interval of
// positions. The positions follow from the seed and the groups' names, not from
// the order of the rows, and a new group moves the others very little.
package partition

import (
	"cmp"
	"encoding/binary"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/zeebo/xxh3"
)

// A unit is a group of rows that is placed as one.
type unit struct {
	name     string
	stratum  string
	rows     int
	position float64
}

// Positions gives each row the position of its group, in (0, 1). An interval
// holds its share of all rows and of each stratum's rows, as nearly as whole
// groups allow. Strata may be nil. A group whose rows are in several strata
// counts in that which sorts first.
func Positions(groups, strata []string, seed uint64) []float64 {
	units, unitOf := collectUnits(groups, strata)
	order := make([]place, len(units))
	for i, u := range units {
		order[i] = place{random(u.name, seed), i}
	}
	sortPlaces(order, units)
	if strata != nil {
		interleave(order, units, seed)
	}
	before := 0
	for _, p := range order {
		u := &units[p.unit]
		u.position = (float64(before) + float64(u.rows)/2) / float64(len(groups))
		before += u.rows
	}
	positions := make([]float64, len(groups))
	for row, i := range unitOf {
		positions[row] = units[i].position
	}
	return positions
}

func collectUnits(groups, strata []string) (units []unit, unitOf []int) {
	units, unitOf = make([]unit, 0, len(groups)), make([]int, len(groups))
	index := make(map[string]int, len(groups))
	for row, name := range groups {
		i, known := index[name]
		if !known {
			i, index[name] = len(units), len(units)
			units = append(units, unit{name: name})
		}
		if strata != nil && (!known || strata[row] < units[i].stratum) {
			units[i].stratum = strata[row]
		}
		units[i].rows++
		unitOf[row] = i
	}
	return units, unitOf
}

// A place is a unit with the key that it is sorted by.
type place struct {
	key  float64
	unit int
}

func sortPlaces(order []place, units []unit) {
	slices.SortFunc(order, func(a, b place) int {
		if a.key != b.key {
			return cmp.Compare(a.key, b.key)
		}
		return strings.Compare(units[a.unit].name, units[b.unit].name)
	})
}

// interleave spreads each stratum's units evenly from 0 to 1, from a random
// offset so that a stratum of one unit may land anywhere.
func interleave(order []place, units []unit, seed uint64) {
	total, before := map[string]float64{}, map[string]float64{}
	for _, u := range units {
		total[u.stratum] += float64(u.rows)
	}
	for i, p := range order {
		u := units[p.unit]
		offset := random("stratum "+u.stratum, seed)
		order[i].key = (before[u.stratum] + offset*float64(u.rows)) / total[u.stratum]
		before[u.stratum] += float64(u.rows)
	}
	sortPlaces(order, units)
}

// random is uniform on [0, 1). The name is hashed twice because XXH3 folds the
// seed into a short input linearly, so that near seeds would only swap near names.
func random(name string, seed uint64) float64 {
	var hash [8]byte
	binary.LittleEndian.PutUint64(hash[:], xxh3.HashString(name))
	return float64(xxh3.HashSeed(hash[:], seed)>>11) / (1 << 53)
}

// Bins turns numbers into strata: each value is its own if there are at most
// count of them, and otherwise they form count bins of equal size. Missing
// values, NaN, are one more stratum.
func Bins(values []float64, count int) []string {
	sorted := slices.DeleteFunc(slices.Clone(values), math.IsNaN)
	slices.Sort(sorted)
	edges := slices.Compact(slices.Clone(sorted))
	if len(edges) > count {
		edges = edges[:count]
		for i := range edges {
			edges[i] = sorted[(i+1)*len(sorted)/count-1]
		}
	}
	strata := make([]string, len(values))
	for row, v := range values {
		if !math.IsNaN(v) {
			bin, _ := slices.BinarySearch(edges, v)
			strata[row] = strconv.Itoa(bin)
		}
	}
	return strata
}

package starter

import (
	"path"
	"regexp"

	"github.com/dcid/dcid/stages/subjects"
)

// A sort is what a file's name says of its scan. A study takes the highest that most subjects have.
type sort int

const (
	series    sort = iota // in time or in directions, or a field map: never taken
	mask                  // or labels
	otherKind             // such as PET, or a map of a parameter
	unknown               // any other anatomy too
	likelyT1
	certainT1
)

func words(alternatives string) *regexp.Regexp {
	return regexp.MustCompile(`(?i)(^|[^a-z])(` + alternatives + `)([^a-z]|$)`)
}

var (
	seriesFolder = regexp.MustCompile(`(?i)(^|/)(func|fmap|dwi|perf|mrs)/`)
	seriesName   = words(`bold|rest|[rs]*fmri|dwi|dti|sbref|epi|asl|m0scan|phasediff|phase[12]|magnitude|field_?map(ping)?|locali[sz]er|scout|calibration`)
	maskName     = regexp.MustCompile(`(?i)mask([^e]|$)|seg|label|aparc|part-(phase|real|imag)`)
	otherName    = words(`pet|ct|angio|swi|inplanet[12]|[a-z0-9]*map|t1rho`)
	likelyName   = words(`t1|t1w[a-z]*|mp-?_?rage|mpr|f?spgr|unit1|t1weighted`)
	derivedName  = regexp.MustCompile(`(?i)(^|/)(derivatives|sourcedata)/`)
	lastWord     = regexp.MustCompile(`[[:alnum:]]*$`)
	// contrastWord matches the last words that tell one anatomical contrast from another.
	contrastWord = regexp.MustCompile(`(?i)^(t[12]w?|t2starw?|pd(w|t2)?|flair|flash|unit1|mp2rage|me(gre|se)|vfa|irt1|mpm|mt[sr]|.*map)$`)
)

// sortOf judges a path, in which the subject's id should not be.
func sortOf(file string) sort {
	stem, _ := subjects.CutExtension(file)
	name := path.Base(stem)
	switch last := lastWord.FindString(name); {
	case maskName.MatchString(name):
		return mask
	case last == "T1w" && !seriesFolder.MatchString(stem):
		return certainT1
	case seriesFolder.MatchString(stem) || seriesName.MatchString(name):
		return series
	case otherName.MatchString(name):
		return otherKind
	case likelyName.MatchString(name), likelyName.MatchString(stem) && !contrastWord.MatchString(last):
		return likelyT1
	}
	return unknown
}

package analysis

// A Trial is one score of a method: with one of its settings, in one scenario.
type Trial struct {
	Setting string
	// Tunes says whether the scenario is among those that choose the setting.
	Tunes bool
	Score float64
}

// Tune picks the setting with the highest mean score over the tuning trials, and
// the earliest of equals. It lists that setting's other trials, whose scores had no say.
func Tune(trials []Trial) (setting string, reported []int) {
	var settings []string
	sums, counts := map[string]float64{}, map[string]float64{}
	for _, t := range trials {
		if !t.Tunes {
			continue
		}
		if counts[t.Setting] == 0 {
			settings = append(settings, t.Setting)
		}
		sums[t.Setting] += t.Score
		counts[t.Setting]++
	}
	for i, s := range settings {
		if i == 0 || sums[s]/counts[s] > sums[setting]/counts[setting] {
			setting = s
		}
	}
	for i, t := range trials {
		if !t.Tunes && t.Setting == setting {
			reported = append(reported, i)
		}
	}
	return setting, reported
}

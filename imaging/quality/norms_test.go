package quality

import (
	"math/rand/v2"
	"reflect"
	"testing"

	"github.com/dcid/dcid/imaging/register"
)

// soundHead has about the means and the spreads of IXI's measures.
func soundHead(random *rand.Rand) Measures {
	near := func(mean, sd float64) float64 { return mean + sd*random.NormFloat64() }
	size := near(1, 0.035)
	return Measures{Finite: 1, Extent: 218, Brightness: 500 * near(1, 0.2), Anatomy: &Anatomy{
		Correlation: near(0.63, 0.037), Interior: near(0.58, 0.038), Missing: 0.001 * random.Float64(),
		Size: [3]float64{near(size, 0.025), near(size, 0.035), near(size, 0.025)}, Angle: 15 * random.Float64(),
	}}
}

var damages = map[string]func(*Measures){
	Blank:           func(m *Measures) { m.Blank, m.Anatomy = true, nil },
	MostlyNaN:       func(m *Measures) { m.Finite = 0.4 },
	WronglyScaled:   func(m *Measures) { m.Anatomy.Size = [3]float64{1.3, 1.3, 1.3} },
	WrongBrightness: func(m *Measures) { m.Brightness *= 1000 },
	Noise:           func(m *Measures) { m.Anatomy.Match = register.Match{Correlation: 0.05, Interior: 0.04} },
	OtherContrast:   func(m *Measures) { m.Anatomy.Match = register.Match{Correlation: 0.2, Interior: -0.3} },
	PoorMatch:       func(m *Measures) { m.Anatomy.Match = register.Match{Correlation: 0.3, Interior: 0.2} },
	CutOff:          func(m *Measures) { m.Anatomy.Missing = 0.1 },
	Turned:          func(m *Measures) { m.Anatomy.Angle = 90 },
	BadlyRegistered: func(m *Measures) { m.Anatomy.Correlation, m.Anatomy.Diagnosis = 0.48, BadlyRegistered },
}

func TestEachFaultIsNamedInADamagedCohort(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	var cohort []Measures
	var want []string
	for range 20 {
		for fault, damage := range damages {
			m := soundHead(random)
			damage(&m)
			cohort, want = append(cohort, m), append(want, fault)
		}
	}
	for range 400 {
		cohort, want = append(cohort, soundHead(random)), append(want, "")
	}
	norms := NewNorms(cohort)
	for i, m := range cohort {
		if got := norms.Fault(m); got != want[i] {
			t.Errorf("%+v is %q, want %q", m.Anatomy, got, want[i])
		}
	}
	random.Shuffle(len(cohort), func(i, j int) { cohort[i], cohort[j] = cohort[j], cohort[i] })
	if !reflect.DeepEqual(NewNorms(cohort), norms) {
		t.Error("the order of the scans changed the norms")
	}
}

func TestAUniformCohortAllowsForHealthyVariation(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	one := soundHead(random)
	norms := NewNorms([]Measures{one, one, one, one})
	for range 100 {
		if other := soundHead(random); norms.Fault(other) != "" {
			t.Errorf("%+v is %q", other.Anatomy, norms.Fault(other))
		}
	}
}

func TestOfTwoScansNeitherIsTheOddOne(t *testing.T) {
	pair := []Measures{{Finite: 1, Extent: 200}, {Finite: 1, Extent: 0.2}}
	if norms := NewNorms(pair); norms.Fault(pair[0])+norms.Fault(pair[1]) != "" {
		t.Error("one of two was flagged")
	}
	if got := NewNorms(append(pair, pair[0])).Fault(pair[1]); got != WronglyScaled {
		t.Errorf("one of three is %q", got)
	}
}

package suggest

import "testing"

func TestUnknown(t *testing.T) {
	known := []string{"Age", "epochs", "a", "b"}
	for name, want := range map[string]string{
		"AGE":    `no name "AGE"; did you mean "Age"?`,
		"epcohs": `no name "epcohs"; did you mean "epochs"?`,
		"c":      `no name "c"; choose from Age, epochs, a, b`,
		"weight": `no name "weight"; choose from Age, epochs, a, b`,
	} {
		if got := Unknown("name", name, known).Error(); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

package pipeline

import (
	"fmt"

	"github.com/dcid/dcid/pipeline/suggest"
)

// A SettingError blames one of a stage's settings. From Check or Run it is
// shown with the setting's place in the manifest, and the exit status is 2.
type SettingError struct {
	// Setting is the name in the manifest.
	Setting string
	Err     error
}

func (e *SettingError) Error() string { return e.Setting + ": " + e.Err.Error() }

// Unwrap returns the cause.
func (e *SettingError) Unwrap() error { return e.Err }

// Errorf returns a [SettingError] for the setting with that name in the manifest.
func Errorf(setting, format string, args ...any) error {
	return &SettingError{setting, fmt.Errorf(format, args...)}
}

// Unknown returns a [SettingError] for a name that is not among the known ones,
// such as: no column "Agee"; did you mean "Age"?
func Unknown(setting, noun, name string, known []string) error {
	return &SettingError{setting, suggest.Unknown(noun, name, known)}
}

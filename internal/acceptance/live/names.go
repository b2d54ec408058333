package live

import (
	"crypto/rand"
	"encoding/hex"
	"regexp"
)

// Prefix starts the name of every run.
const Prefix = "kubepool-acc-"

// The clouds and the provider add suffixes to a run's name, always after a hyphen.
var runName = regexp.MustCompile(`^(` + Prefix + `[0-9a-f]{10})(-|$)`)

// NewRun returns a unique name for one run of one test. All its objects have it in their name or their kops cluster tag.
func NewRun() string {
	var random [5]byte
	_, _ = rand.Read(random[:]) // It never returns an error.
	return Prefix + hex.EncodeToString(random[:])
}

// RunOf returns the run that a name belongs to, or "" if the tests did not choose the name.
func RunOf(name string) string {
	match := runName.FindStringSubmatch(name)
	if match == nil {
		return ""
	}
	return match[1]
}

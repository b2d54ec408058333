package cloudapi

import (
	"errors"
	"regexp"
)

const quotaType = "quotas_exceeded"

// IsQuota reports a failure for lack of quota: Scaleway's typed refusal, or an error that MarkQuota has marked.
// It never reads the error's text, which holds names that users chose.
func IsQuota(err error) bool {
	_, marked := errors.AsType[quotaError](err)
	return marked || HasType(err, quotaType)
}

// MarkQuota makes IsQuota true for err if reason, the cloud's own words, is about a quota. It is for failures
// that have no type: all of Exoscale's, and the reason for a pool's or a node's state. The cloud may quote
// the names of the objects concerned, so those are taken out first.
func MarkQuota(err error, reason string, names ...string) error {
	if err == nil || !SaysQuota(reason, names...) {
		return err
	}
	return AsQuota(err)
}

// AsQuota makes IsQuota true for err.
func AsQuota(err error) error { return quotaError{err} }

// SaysQuota is the test that MarkQuota makes.
func SaysQuota(reason string, names ...string) bool {
	for _, name := range names {
		reason = wholeWord(regexp.QuoteMeta(name)).ReplaceAllString(reason, " ")
	}
	return quotaWord.MatchString(reason)
}

var quotaWord = wholeWord(`(?i:quotas?(_exceeded)?)`)

// wholeWord does not match inside a longer name, such as "quota-api".
func wholeWord(pattern string) *regexp.Regexp {
	return regexp.MustCompile(`(^|[^\w-])` + pattern + `($|[^\w-])`)
}

type quotaError struct{ error }

func (e quotaError) Unwrap() error { return e.error }

package cloudapi

import (
	"errors"
	"net/http"
	"testing"
)

func TestNamesPlayNoPartInClassingAnError(t *testing.T) {
	answer := func(status int, body string) error {
		return Wrap(`update pool "quota"`, parseError(&http.Response{StatusCode: status}, []byte(body)))
	}
	untyped := func(reason, name string) error { return MarkQuota(errors.New(reason), reason, name) }
	for name, c := range map[string]struct {
		err  error
		want bool
	}{
		"Scaleway's typed refusal":         {answer(403, `{"type": "quotas_exceeded"}`), true},
		"the Instance API's older form":    {answer(403, `{"type": "invalid_request_error", "message": "Quota exceeded for this resource."}`), true},
		"a conflict that quotes the name":  {answer(409, `{"type": "transient_state", "message": "pool quota is busy"}`), false},
		"words about a quota":              {untyped("Quota exceeded for resource instance", "web"), true},
		"a name of one letter":             {untyped("quota exceeded for pool a", "a"), true},
		"a name that starts with the word": {untyped(`pool "quota-api" is busy`, "quota-api"), false},
		"a name that is the word":          {untyped(`pool "quota" is busy`, "quota"), false},
		"a name with the word in it":       {untyped(`pool my quota pool is busy`, "my quota pool"), false},
		"a node named after its pool":      {untyped("scw-prod-quota-1a2b failed to boot", "quota"), false},
	} {
		if got := IsQuota(c.err); got != c.want {
			t.Errorf("%s: IsQuota(%v) = %t, want %t", name, c.err, got, c.want)
		}
	}
}

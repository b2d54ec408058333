package ownership

import "testing"

func TestOnlyTheMarksOfALaterReleaseAreUnknown(t *testing.T) {
	for text, want := range map[string]bool{
		"kubepool-later": true, "kubepool-later=1": true, "kubepool-owner-id=a": true, "kubepool-untilled": true,
		"kubepool-owner=a": false, "kubepool-run": false, "kubepool-until-1700000000": false,
		"kubepool-awaits=retired": false, "later=kubepool-later": false, "": false,
	} {
		if got := Unknown(text); got != want {
			t.Errorf("Unknown(%q) = %t, want %t", text, got, want)
		}
	}
}

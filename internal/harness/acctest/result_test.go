package acctest

import "testing"

func TestPhrasesMatchWholeWords(t *testing.T) {
	const text = `12 nodes of pool "web" will be replaced (rollout.ready_timeout)`
	for phrase, want := range map[string]bool{
		"12 nodes": true, `"web"`: true, "ready_timeout": true, "(rollout.": true,
		"2 nodes": false, "12 node": false, "2 ": false, "timeout": false,
	} {
		Equal(t, "a match for "+phrase, containsPhrase(text, phrase), want)
	}
}

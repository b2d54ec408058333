package kopsgroup

import (
	"strings"
	"testing"
)

func FuzzParseImportID(f *testing.F) {
	const padded = " fr-par-1/prod/nodes/11111111-1111-4111-8111-111111111111\n"
	for text, valid := range map[string]bool{
		"fr-par-1/prod.k8s.local/nodes": true, padded: true,
		"": false, "prod/nodes": false, "fr-par/prod/nodes": false, "fr-par-1//nodes": false, "fr-par-1/prod/nodes/x": false,
	} {
		if _, err := parseImportID(text); (err == nil) != valid {
			f.Errorf("parseImportID(%q) gave %v", text, err)
		}
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		id, err := parseImportID(text)
		again := strings.Join([]string{id["zone"], id["cluster_name"], id["name"], id["project_id"]}, "/")
		if err == nil && strings.TrimSuffix(again, "/") != strings.TrimSuffix(strings.TrimSpace(text), "/") {
			t.Errorf("%q was read as %q", text, again)
		}
	})
}

package provider

import (
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/terraform-plugin-framework/resource"

	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/pools"
)

func TestTheManualGivesTheClassRolloutToExactlyTheMachineArguments(t *testing.T) {
	kinds := 0
	for _, newResource := range New("test", func(string) string { return "" })().Resources(t.Context()) {
		pool, isPool := newResource().(interface {
			resource.Resource
			MachineArguments() []string
		})
		if !isPool {
			continue
		}
		kinds++
		var metadata resource.MetadataResponse
		pool.Metadata(t.Context(), resource.MetadataRequest{ProviderTypeName: "kubepool"}, &metadata)
		var answer resource.SchemaResponse
		pool.Schema(t.Context(), resource.SchemaRequest{}, &answer)

		var documented []string
		for name, attribute := range answer.Schema.Attributes {
			if strings.HasPrefix(attribute.GetMarkdownDescription(), pools.Rolls) {
				documented = append(documented, name)
			}
		}
		slices.Sort(documented)
		if listed := slices.Sorted(slices.Values(pool.MachineArguments())); !slices.Equal(listed, documented) {
			t.Errorf("%s lists %v, and its descriptions name %v", metadata.TypeName, listed, documented)
		}
	}
	if kinds != 4 {
		t.Errorf("found %d kinds of pool, want 4", kinds)
	}
}

package group

import (
	"testing"

	"github.com/kubepool/terraform-provider-kubepool/internal/catalog"
)

func TestFitLocalRoot(t *testing.T) {
	nodeType := catalog.Type{MinLocalStorage: 20 * catalog.GB, MaxLocalStorage: 80 * catalog.GB}
	for name, c := range map[string]struct {
		kept, want int64
		image      Image
	}{
		"no members":             {kept: 0, want: 80},
		"the members' size":      {kept: 40, want: 40},
		"above the type's limit": {kept: 120, want: 80},
		"below the type's limit": {kept: 10, want: 20},
		"other local volumes":    {kept: 0, want: 50, image: Image{OtherLocalGB: 30}},
		"smaller than the image": {kept: 25, want: 30, image: Image{RootGB: 30}},
	} {
		if got := fitLocalRoot(c.kept, nodeType, c.image); got != c.want {
			t.Errorf("%s: %d GB, want %d", name, got, c.want)
		}
	}
}

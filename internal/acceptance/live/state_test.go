package live_test

import (
	"bytes"
	"encoding/json"
	"strings"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
)

// attributes maps each name to a string's text, or to the JSON of any other value.
type attributes map[string]string

func (a *attributes) UnmarshalJSON(data []byte) error {
	var values map[string]json.RawMessage
	if err := json.Unmarshal(data, &values); err != nil {
		return err
	}
	*a = attributes{}
	for name, value := range values {
		var compact bytes.Buffer
		if err := json.Compact(&compact, value); err != nil {
			return err
		}
		(*a)[name] = strings.Trim(compact.String(), `"`)
	}
	return nil
}

type stateFile struct {
	Outputs struct {
		Found struct{ Value attributes }
	}
	Resources []struct {
		Mode      string
		Instances []struct{ Attributes attributes }
	}
}

func (f *folder) state() stateFile {
	f.t.Helper()
	var state stateFile
	must(f.t, json.Unmarshal([]byte(acctest.ReadFile(f.t, f.dir, "terraform.tfstate")), &state))
	return state
}

// resource returns the attributes of the folder's one resource.
func (f *folder) resource() attributes {
	f.t.Helper()
	for _, resource := range f.state().Resources {
		if resource.Mode == "managed" && len(resource.Instances) == 1 {
			return resource.Instances[0].Attributes
		}
	}
	f.t.Fatalf("%s is not in state", f.address())
	return nil
}

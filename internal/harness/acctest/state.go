package acctest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
)

// Unknown is what Values.Get gives for a value that a plan does not know.
const Unknown = "(unknown)"

// Values is a resource's attributes, or the outputs, as Terraform wrote them.
type Values struct {
	t              testing.TB
	known, unknown json.RawMessage
}

// Get follows a path like "cost.node_hourly", "servers.0.id" or "servers.#". It
// gives a string's text, the JSON of anything else, and "null" for what is absent.
func (v Values) Get(path string) string {
	if unknownAt(v.unknown, path) {
		return Unknown
	}
	raw := v.at(path)
	var text string
	var compact bytes.Buffer
	switch {
	case len(raw) > 0 && raw[0] == '"' && json.Unmarshal(raw, &text) == nil:
		return text
	case json.Compact(&compact, raw) != nil:
		return "null"
	}
	return compact.String()
}

// Int is Get for a whole number. Any other value fails the test.
func (v Values) Int(path string) int {
	v.t.Helper()
	return decode[int](v, path)
}

// Bool is Get for true or false. Any other value fails the test.
func (v Values) Bool(path string) bool {
	v.t.Helper()
	return decode[bool](v, path)
}

// Strings is Get for a list of strings. Any other value fails the test.
func (v Values) Strings(path string) []string {
	v.t.Helper()
	return decode[[]string](v, path)
}

// Expect is for tables of paths. It reads the value with Int, Bool or Get, whichever returns the type of want.
func (v Values) Expect(what, path string, want any) {
	v.t.Helper()
	switch want := want.(type) {
	case int:
		Equal(v.t, what, v.Int(path), want)
	case bool:
		Equal(v.t, what, v.Bool(path), want)
	case string:
		Equal(v.t, what, v.Get(path), want)
	default:
		v.t.Errorf("%s cannot be compared with a %T", what, want)
	}
}

func decode[T any](v Values, path string) T {
	v.t.Helper()
	var value T
	raw := v.at(path)
	if string(raw) == "null" || json.Unmarshal(raw, &value) != nil {
		v.t.Errorf("%s is %s, want a value of type %T", path, v.Get(path), value)
	}
	return value
}

func (v Values) at(path string) json.RawMessage {
	raw := v.known
	for step := range strings.SplitSeq(path, ".") {
		raw = child(raw, step)
	}
	return raw
}

func unknownAt(raw json.RawMessage, path string) bool {
	for step := range strings.SplitSeq(path, ".") {
		if raw = child(raw, step); string(raw) == "true" {
			return true
		}
	}
	return false
}

func child(raw json.RawMessage, step string) json.RawMessage {
	var object map[string]json.RawMessage
	if json.Unmarshal(raw, &object) == nil {
		return object[step]
	}
	var list []json.RawMessage
	if json.Unmarshal(raw, &list) != nil {
		return nil
	}
	if step == "#" {
		return json.RawMessage(strconv.Itoa(len(list)))
	}
	if i, err := strconv.Atoi(step); err == nil && i >= 0 && i < len(list) {
		return list[i]
	}
	return nil
}

// Instance is one resource or data source in state.
type Instance struct {
	Values
	Tainted bool
}

const stateFileName = "terraform.tfstate"

// BackUpState returns the state file as it is now.
func (w *Workspace) BackUpState() string {
	w.t.Helper()
	return ReadFile(w.t, w.Dir, stateFileName)
}

// RestoreState replaces the state file with a backup, which may come from another workspace.
func (w *Workspace) RestoreState(backup string) {
	w.t.Helper()
	w.Write(stateFileName, backup)
}

type stateFile struct {
	Outputs   map[string]struct{ Value json.RawMessage }
	Resources []struct {
		Module, Mode, Type, Name string
		Instances                []struct {
			IndexKey   json.RawMessage `json:"index_key"`
			Status     string
			Deposed    string
			Attributes json.RawMessage
		}
	}
}

func (w *Workspace) stateFile() (state stateFile) {
	w.t.Helper()
	raw, err := os.ReadFile(filepath.Join(w.Dir, stateFileName))
	if !errors.Is(err, fs.ErrNotExist) && len(raw) > 0 {
		w.Must(errors.Join(err, json.Unmarshal(raw, &state)))
	}
	return state
}

// Instances gives all of state by address. A deposed object's address ends in its key.
func (w *Workspace) Instances() map[string]Instance {
	w.t.Helper()
	instances := map[string]Instance{}
	for _, resource := range w.stateFile().Resources {
		base := resource.Type + "." + resource.Name
		if resource.Mode == "data" {
			base = "data." + base
		}
		if resource.Module != "" {
			base = resource.Module + "." + base
		}
		for _, instance := range resource.Instances {
			address := base
			if instance.IndexKey != nil {
				address += fmt.Sprintf("[%s]", instance.IndexKey)
			}
			address = strings.TrimSpace(address + " " + instance.Deposed)
			instances[address] = Instance{Values: Values{t: w.t, known: instance.Attributes}, Tainted: instance.Status == "tainted"}
		}
	}
	return instances
}

// State stops the test if the address is not in state.
func (w *Workspace) State(address string) Instance {
	w.t.Helper()
	instance, ok := w.Instances()[address]
	if !ok {
		w.t.Fatalf("%s is not in state", address)
	}
	return instance
}

// Output follows a path that starts with an output's name.
func (w *Workspace) Output(path string) string {
	w.t.Helper()
	outputs := map[string]json.RawMessage{}
	for name, output := range w.stateFile().Outputs {
		outputs[name] = output.Value
	}
	raw, err := json.Marshal(outputs)
	w.Must(err)
	return Values{t: w.t, known: raw}.Get(path)
}

// PlanJSON gives the saved plan as a policy sees it.
func (w *Workspace) PlanJSON() string {
	w.t.Helper()
	output := w.Run("show", "-json", PlanFile).ExpectSuccess().Output
	return output[max(strings.Index(output, `{"format_version"`), 0):]
}

// Planned gives an address's attributes in the saved plan. It runs the CLI, so keep the result.
func (w *Workspace) Planned(address string) Values {
	w.t.Helper()
	var plan struct {
		Changes []struct {
			Address string
			Change  struct {
				After        json.RawMessage
				AfterUnknown json.RawMessage `json:"after_unknown"`
			}
		} `json:"resource_changes"`
	}
	w.Must(json.NewDecoder(strings.NewReader(w.PlanJSON())).Decode(&plan))
	for _, change := range plan.Changes {
		if change.Address == address {
			return Values{t: w.t, known: change.Change.After, unknown: change.Change.AfterUnknown}
		}
	}
	w.t.Fatalf("%s is not in the plan", address)
	return Values{}
}

// Package check makes attribute validators from plain Go rules, whose errors say how to fix the value.
package check

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/terraform-plugin-framework-validators/mapvalidator"
	"github.com/hashicorp/terraform-plugin-framework-validators/setvalidator"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/kubemeta"
	"github.com/kubepool/terraform-provider-kubepool/internal/ownership"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaleway"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
)

// Rule explains what is wrong with a value.
type Rule func(string) error

// Optional applies the rules to a value that is set. Empty means unset.
func Optional(rules ...Rule) []validator.String {
	return []validator.String{stringRules{rules: rules}}
}

// Required also refuses the empty string.
func Required(rules ...Rule) []validator.String {
	return []validator.String{stringRules{rules: rules, required: true}}
}

// BesideSecrets is Optional for an attribute of an object that holds credentials. Its
// error names the attribute without pointing at it, because Terraform would quote those lines.
func BesideSecrets(rules ...Rule) []validator.String {
	return []validator.String{stringRules{rules: rules, unquoted: true}}
}

// The most tags or labels on one resource, and the longest tag. The clouds
// publish no limits, so these only catch a runaway expression.
const (
	MaxTags      = 100
	MaxTagLength = 512
)

// Tags accepts a set of tags that are not ours and pass the rules.
func Tags(rules ...Rule) []validator.Set {
	short := func(tag string) error {
		if len(tag) > MaxTagLength {
			return fmt.Errorf("a tag has %d bytes; shorten it to %d", len(tag), MaxTagLength)
		}
		return nil
	}
	return SetOfAtMost(MaxTags, setvalidator.ValueStringsAre(Optional(append(rules, short, NotReserved)...)...))
}

// Zones accepts a set of Scaleway zones.
func Zones() []validator.Set {
	return SetOfAtMost(scaling.MaxZones, setvalidator.SizeAtLeast(1), setvalidator.NoNullValues(), setvalidator.ValueStringsAre(Required(scaleway.CheckZone)...))
}

// Labels accepts a map of Kubernetes labels that are not ours, and whose keys pass the rules.
func Labels(keyRules ...Rule) []validator.Map {
	keys := Required(append([]Rule{kubemeta.CheckKey, NotReserved}, keyRules...)...)
	return MapOfAtMost(MaxTags, mapvalidator.KeysAre(keys...), mapvalidator.ValueStringsAre(Optional(kubemeta.CheckValue)...))
}

// Selector accepts a map of any Kubernetes labels.
func Selector() []validator.Map {
	return MapOfAtMost(MaxTags, mapvalidator.KeysAre(Required(kubemeta.CheckKey)...), mapvalidator.ValueStringsAre(Required(kubemeta.CheckValue)...))
}

type stringRules struct {
	rules    []Rule
	required bool
	unquoted bool
}

func (stringRules) Description(context.Context) string { return "value must be well formed" }

func (s stringRules) MarkdownDescription(ctx context.Context) string { return s.Description(ctx) }

func (s stringRules) ValidateString(_ context.Context, req validator.StringRequest, resp *validator.StringResponse) {
	if req.ConfigValue.IsNull() || req.ConfigValue.IsUnknown() {
		return
	}
	if err := s.apply(req.ConfigValue.ValueString()); err != nil {
		// A set element's path spells out the whole element, so only the root names it.
		name, _, _ := strings.Cut(req.Path.String(), "[")
		report := diag.Diagnostic(diag.NewErrorDiagnostic("Invalid "+name, Sentence(err)))
		if !s.unquoted {
			report = diag.WithPath(req.Path, report)
		}
		resp.Diagnostics.Append(report)
	}
}

// Sentence makes a sentence of a rule's error. One that quotes a runaway value keeps only its start, and its end with the fix.
func Sentence(err error) string {
	const start, end = 60, 300
	text := strings.ToUpper(err.Error()[:1]) + err.Error()[1:] + "."
	if len(text) > start+end {
		return strings.ToValidUTF8(text[:start]+"[...]"+text[len(text)-end:], "")
	}
	return text
}

func (s stringRules) apply(text string) error {
	if text == "" {
		if s.required {
			return errors.New("it cannot be empty; give it a value")
		}
		return nil
	}
	for _, rule := range s.rules {
		if err := rule(text); err != nil {
			return err
		}
	}
	return nil
}

// OneOf accepts the choices.
func OneOf(choices ...string) Rule {
	return func(text string) error {
		if !slices.Contains(choices, text) {
			return fmt.Errorf("%q is not allowed here; use one of: %s", text, strings.Join(choices, ", "))
		}
		return nil
	}
}

// Duration accepts a duration of at least the given length.
func Duration(least time.Duration) Rule {
	return func(text string) error {
		d, err := time.ParseDuration(text)
		if err != nil {
			return fmt.Errorf(`%q is not a duration; write a number and a unit of s, m or h, like "15m", "1h30m" or "720h" for 30 days`, text)
		}
		if d < least {
			return fmt.Errorf("%q is not a duration of %s or more", text, least)
		}
		return nil
	}
}

// NotReserved refuses a tag or key that would pass for one of ours.
func NotReserved(text string) error {
	if ownership.Reserved(text) {
		return fmt.Errorf("%q starts with %q, which is kept for the provider's own marks; choose another name", text, ownership.Prefix)
	}
	return nil
}

// ScalewayID accepts a UUID, alone or after its region or zone.
func ScalewayID(text string) error {
	_, err := scaleway.ParseID(text)
	return err
}

// ScalewayIDOrNodeName is for the subject of an action.
func ScalewayIDOrNodeName(text string) error {
	if len(validation.IsDNS1123Subdomain(text)) == 0 || ScalewayID(text) == nil {
		return nil
	}
	return fmt.Errorf("%.80q is neither an ID nor a Node's name; write a UUID, alone or after its region or zone, or a name that `kubectl get nodes` shows", text)
}

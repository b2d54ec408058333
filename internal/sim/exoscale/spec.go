package exoscale

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
)

// Ref refers to an object by ID. Security groups, networks and the like need not exist.
type Ref struct {
	ID string `json:"id"`
}

// SSHKey refers to a key by name.
type SSHKey struct {
	Name string `json:"name"`
}

// Taint is the value and effect of a node pool's taint.
type Taint struct {
	Value  string `json:"value"`
	Effect string `json:"effect"`
}

// Spec is what a client can set on either kind of pool, apart from its size.
type Spec struct {
	Name               string            `json:"name,omitempty"`
	Description        string            `json:"description,omitempty"`
	InstanceType       Ref               `json:"instance-type,omitzero"`
	Template           Ref               `json:"template,omitzero"`
	DiskSize           int               `json:"disk-size,omitempty"`
	InstancePrefix     string            `json:"instance-prefix,omitempty"`
	Labels             map[string]string `json:"labels,omitempty"`
	SecurityGroups     []Ref             `json:"security-groups,omitempty"`
	AntiAffinityGroups []Ref             `json:"anti-affinity-groups,omitempty"`
	PrivateNetworks    []Ref             `json:"private-networks,omitempty"`
	DeployTarget       Ref               `json:"deploy-target,omitzero"`
	PublicIPAssignment string            `json:"public-ip-assignment,omitempty"`
	IPForwarding       *bool             `json:"ip-forwarding,omitempty"`
	VPC                json.RawMessage   `json:"vpc,omitempty"`
	InstancePoolSpec
	NodepoolSpec
}

// InstancePoolSpec is the part of Spec that only instance pools have.
type InstancePoolSpec struct {
	UserData           string   `json:"user-data,omitempty"`
	SSHKey             SSHKey   `json:"ssh-key,omitzero"`
	SSHKeys            []SSHKey `json:"ssh-keys,omitempty"`
	ElasticIPs         []Ref    `json:"elastic-ips,omitempty"`
	MinAvailable       int      `json:"min-available,omitempty"`
	IPv6Enabled        *bool    `json:"ipv6-enabled,omitempty"`
	ConsistentSnapshot *bool    `json:"application-consistent-snapshot-enabled,omitempty"`
}

// NodepoolSpec is the part of Spec that only node pools have. The raw fields are stored unread.
type NodepoolSpec struct {
	Taints            map[string]Taint `json:"taints,omitempty"`
	Addons            []string         `json:"addons,omitempty"`
	KubeletMaxPods    *int             `json:"kubelet-max-pods,omitempty"`
	NvidiaDRADriver   *bool            `json:"nvidia-dra-driver,omitempty"`
	KubeletImageGC    json.RawMessage  `json:"kubelet-image-gc,omitempty"`
	KubeReserved      json.RawMessage  `json:"kube-reserved,omitempty"`
	SystemReserved    json.RawMessage  `json:"system-reserved,omitempty"`
	CPUManager        json.RawMessage  `json:"cpu-manager,omitempty"`
	NvidiaMIGProfiles json.RawMessage  `json:"nvidia-mig-profiles,omitempty"`
}

// fields is a request body by top-level key, which tells null from absent.
type fields map[string]json.RawMessage

// with returns a copy in which each given field replaces the old one whole, and null clears it.
func (s Spec) with(changes fields) (next Spec, err error) {
	merged := fields{}
	if err := convert(s, &merged); err != nil {
		return next, err
	}
	for name, value := range changes {
		merged[name] = value
		if string(value) == "null" {
			delete(merged, name)
		}
	}
	if err := convert(merged, &next); err != nil {
		return next, invalid("%v", err)
	}
	return next, nil
}

func convert(from, to any) error {
	data, err := json.Marshal(from)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, to)
}

func (s Spec) clone() Spec {
	next, err := s.with(nil)
	if err != nil {
		panic(err) // A Spec always survives a round trip.
	}
	return next
}

var strictLabelValue = regexp.MustCompile(`^([A-Za-z*+!_?-][A-Za-z0-9*+!_?-]*)?$`)

// complete drops what the kind of pool does not have, fills in defaults and checks the rest.
func (e *Exoscale) complete(s *Spec, nodepool bool) error {
	s.InstancePrefix = cmp.Or(s.InstancePrefix, "pool")
	if s.PublicIPAssignment == "" && s.IPv6Enabled != nil && *s.IPv6Enabled {
		s.PublicIPAssignment = "dual"
	}
	s.PublicIPAssignment = cmp.Or(s.PublicIPAssignment, "inet4")
	smallestDisk, assignments := 10, []string{"inet4", "dual", "none"}
	if nodepool {
		smallestDisk, assignments = 20, assignments[:2]
		s.InstancePoolSpec, s.Template.ID = InstancePoolSpec{}, cmp.Or(s.Template.ID, SKSTemplateID)
	} else {
		s.NodepoolSpec = NodepoolSpec{}
	}
	_, badUserData := base64.StdEncoding.DecodeString(s.UserData)
	switch {
	case s.Name == "" || utf8.RuneCountInString(s.Name) > 255:
		return invalid("name must have 1 to 255 characters")
	case nodepool && s.Name != strings.ToLower(s.Name):
		return invalid("name must be lowercase")
	case utf8.RuneCountInString(s.Description) > 255:
		return invalid("description must have at most 255 characters")
	case len(s.InstancePrefix) > 30:
		return invalid("instance-prefix must have 1 to 30 characters")
	case s.DiskSize < smallestDisk || s.DiskSize > 51200:
		return invalid("disk-size must be from %d to 51200", smallestDisk)
	case !slices.Contains(assignments, s.PublicIPAssignment):
		return invalid("public-ip-assignment must be one of %s", strings.Join(assignments, ", "))
	case badUserData != nil || len(s.UserData) > 32768:
		return invalid("user-data must be base64 of at most 32768 characters")
	case s.KubeletMaxPods != nil && (*s.KubeletMaxPods < 1 || *s.KubeletMaxPods > 65535):
		return invalid("kubelet-max-pods must be from 1 to 65535")
	case s.InstanceType.ID == "" || s.Template.ID == "":
		return invalid("instance-type and template are required")
	case e.typeByID(s.InstanceType.ID) == nil:
		return notFound("instance type", s.InstanceType.ID)
	}
	for key, value := range s.Labels {
		if !nodepool && e.world.Modes.ExoscaleStrictLabels == core.On && !strictLabelValue.MatchString(value) {
			return invalid("the value of label %s must not begin with a digit, and may have only letters, digits and *+!-_?", key)
		}
	}
	for key, t := range s.Taints {
		if t.Value == "" || !slices.Contains([]string{"NoSchedule", "PreferNoSchedule", "NoExecute"}, t.Effect) {
			return invalid("taint %s needs a value and a known effect", key)
		}
	}
	for _, ref := range slices.Concat(s.SecurityGroups, s.AntiAffinityGroups, s.PrivateNetworks, s.ElasticIPs) {
		if !core.IsUUID(ref.ID) {
			return invalid("%q is not a UUID", ref.ID)
		}
	}
	return nil
}

// checkChosen applies only to the values that a request chooses, so that a pool
// can keep a withdrawn type, a deleted template or a prefix from before the rule.
func (e *Exoscale) checkChosen(before, next Spec, nodepool bool) error {
	t := e.typeByID(next.InstanceType.ID)
	offered := t.Authorized && !t.Withdrawn && slices.Contains(t.Zones, e.zone)
	switch {
	case next.InstanceType != before.InstanceType && !offered:
		return invalid("instance type %s is not available in %s", t.Name(), e.zone)
	case next.Template != before.Template && e.templateByID(next.Template.ID) == nil:
		return notFound("template", next.Template.ID)
	case nodepool && next.InstancePrefix != before.InstancePrefix && next.InstancePrefix != strings.ToLower(next.InstancePrefix):
		return invalid("instance-prefix must be lowercase")
	}
	return nil
}

package exoscale

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/kubepool/terraform-provider-kubepool/internal/ownership"
)

const (
	dualStack  = "dual"
	ipv4Only   = "inet4"
	noPublicIP = "none"
	lvmAddon   = "storage-lvm"
	sksManager = "sks-nodepool"
)

type reference struct {
	ID string `json:"id"`
}

type sshKey struct {
	Name string `json:"name"`
}

type taint struct {
	Value  string `json:"value"`
	Effect string `json:"effect"`
}

// definition is the part of a pool of either kind that an update can set.
type definition struct {
	Name               string      `json:"name,omitempty"`
	Description        string      `json:"description,omitempty"`
	InstancePrefix     string      `json:"instance-prefix,omitempty"`
	InstanceType       reference   `json:"instance-type,omitzero"`
	Template           reference   `json:"template,omitzero"`
	DiskSize           int64       `json:"disk-size,omitempty"`
	Labels             labelSet    `json:"labels,omitempty"`
	SecurityGroups     []reference `json:"security-groups,omitempty"`
	AntiAffinityGroups []reference `json:"anti-affinity-groups,omitempty"`
	PrivateNetworks    []reference `json:"private-networks,omitempty"`
	DeployTarget       reference   `json:"deploy-target,omitzero"`
	PublicIPAssignment string      `json:"public-ip-assignment,omitempty"`

	UserData     string      `json:"user-data,omitempty"`
	SSHKey       sshKey      `json:"ssh-key,omitzero"`
	SSHKeys      []sshKey    `json:"ssh-keys,omitempty"`
	ElasticIPs   []reference `json:"elastic-ips,omitempty"`
	MinAvailable int         `json:"min-available,omitempty"`
	IPv6Enabled  bool        `json:"ipv6-enabled,omitempty"`

	Taints      map[string]taint  `json:"taints,omitempty"`
	ImageGC     ImageGC           `json:"kubelet-image-gc,omitzero"`
	MaxPods     int64             `json:"kubelet-max-pods,omitempty"`
	MIGProfiles map[string]string `json:"nvidia-mig-profiles,omitempty"`

	// These have no argument, and go back as they came.
	VPC            json.RawMessage `json:"vpc,omitempty"`
	CPUManager     json.RawMessage `json:"cpu-manager,omitempty"`
	KubeReserved   json.RawMessage `json:"kube-reserved,omitempty"`
	SystemReserved json.RawMessage `json:"system-reserved,omitempty"`
}

type poolDocument struct {
	definition
	ID      string `json:"id"`
	Size    int    `json:"size"`
	State   string `json:"state"`
	Version string `json:"version"`
	// TemplateSelection is "pinned" on a node pool whose template does not follow the cluster's version.
	TemplateSelection string      `json:"template-selection"`
	CreatedAt         time.Time   `json:"created-at"`
	Addons            []string    `json:"addons"`
	InstancePool      reference   `json:"instance-pool"`
	Instances         []reference `json:"instances"`
	Manager           struct {
		ID   string `json:"id"`
		Type string `json:"type"`
	} `json:"manager"`
	ErrorReason struct {
		Cause string `json:"cause"`
	} `json:"error-reason"`
}

func (d *poolDocument) deleting() bool { return d.State == "destroying" || d.State == "deleting" }

type clusterDocument struct {
	ID           string         `json:"id"`
	Name         string         `json:"name"`
	Version      string         `json:"version"`
	Nodepools    []poolDocument `json:"nodepools"`
	DefaultGroup string         `json:"default-security-group-id"`
}

type createRequest struct {
	definition
	Size   int      `json:"size"`
	Addons []string `json:"addons,omitempty"`
}

func idsOf(references []reference) []string {
	var ids []string
	for _, r := range references {
		ids = append(ids, strings.ToLower(r.ID))
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

// referTo keeps the pool's own order when the IDs are the same.
func referTo(ids []string, have []reference) []reference {
	if slices.Equal(ids, idsOf(have)) {
		return have
	}
	references := make([]reference, len(ids))
	for i, id := range ids {
		references[i] = reference{id}
	}
	return references
}

func (d *poolDocument) properties() Properties {
	p := Properties{
		Name: d.Name, Description: d.Description, Prefix: cmp.Or(d.InstancePrefix, DefaultPrefix), Labels: ownership.UserLabels(d.Labels),
		SecurityGroups: idsOf(d.SecurityGroups), ElasticIPs: idsOf(d.ElasticIPs), Taints: map[string]string{},
		MinAvailable: new(d.MinAvailable), StorageLVM: slices.Contains(d.Addons, lvmAddon),
	}
	for key, t := range d.Taints {
		if !ownership.Unknown(key) {
			p.Taints[key] = t.Value + ":" + t.Effect
		}
	}
	return p
}

func (d *definition) machine(typeName string) Machine {
	m := Machine{
		Type: typeName, Template: d.Template.ID, DiskGiB: d.DiskSize, IPv6: d.IPv6Enabled || d.PublicIPAssignment == dualStack,
		SSHKey: d.SSHKey.Name, DeployTarget: d.DeployTarget.ID, AntiAffinity: idsOf(d.AntiAffinityGroups), Networks: idsOf(d.PrivateNetworks),
		ImageGC: d.ImageGC, UserData: UserDataDigest(d.UserData), Triggers: ownership.FromLabels(d.Labels).Inputs,
		MaxPods: d.MaxPods,
	}
	for _, gpu := range slices.Sorted(maps.Keys(d.MIGProfiles)) {
		m.MIGProfile = cmp.Or(m.MIGProfile, d.MIGProfiles[gpu])
	}
	return m
}

// with gives the definition as a spec wants it, but for labels, type and min-available. from and to come from transition.
func (d definition) with(spec Spec, from, to Machine, nodepool bool) definition {
	d.Name, d.Description = spec.Name, spec.Description
	if cmp.Or(d.InstancePrefix, DefaultPrefix) != spec.Prefix {
		d.InstancePrefix = spec.Prefix
	}
	d.SecurityGroups, d.ElasticIPs = referTo(spec.SecurityGroups, d.SecurityGroups), referTo(spec.ElasticIPs, d.ElasticIPs)
	d.AntiAffinityGroups, d.PrivateNetworks = referTo(to.AntiAffinity, d.AntiAffinityGroups), referTo(to.Networks, d.PrivateNetworks)
	d.Template.ID, d.DiskSize, d.DeployTarget.ID, d.ImageGC = to.Template, to.DiskGiB, to.DeployTarget, to.ImageGC
	d.Taints = ownership.UnknownEntries(d.Taints)
	for key, text := range spec.Taints {
		value, effect := splitTaint(text)
		d.Taints[key] = taint{value, effect}
	}
	if to.maxPods() != from.maxPods() {
		d.MaxPods = to.MaxPods
	}
	if to.UserData != from.UserData {
		d.UserData = encodeUserData(spec.UserData)
	}
	if to.SSHKey != from.SSHKey {
		d.SSHKey.Name = to.SSHKey
		d.SSHKeys = slices.DeleteFunc(slices.Clone(d.SSHKeys), func(key sshKey) bool { return key.Name == from.SSHKey || key.Name == to.SSHKey })
		if len(d.SSHKeys) > 0 && to.SSHKey != "" {
			d.SSHKeys = append([]sshKey{d.SSHKey}, d.SSHKeys...)
		}
	}
	if to.IPv6 != from.IPv6 {
		d.IPv6Enabled = to.IPv6 && !nodepool
		switch {
		case to.IPv6:
			d.PublicIPAssignment = dualStack
		case d.PublicIPAssignment != noPublicIP:
			d.PublicIPAssignment = ipv4Only
		}
	}
	if to.MIGProfile != from.MIGProfile || to.Type != from.Type {
		// For a family that is newer than this provider, only the pool itself knows the name of the GPU.
		gpu := migKey(to.Type)
		for known, profile := range d.MIGProfiles {
			if gpu == "" && profile != "" {
				gpu = known
			}
		}
		d.MIGProfiles = nil
		if to.MIGProfile != "" {
			d.MIGProfiles = map[string]string{gpu: to.MIGProfile}
		}
	}
	return d
}

// fields is an update's body by key, which tells an emptied field from an untouched one.
type fields map[string]json.RawMessage

func (d definition) fields() fields {
	out := fields{}
	raw, _ := json.Marshal(d) // a definition holds nothing that cannot be encoded
	_ = json.Unmarshal(raw, &out)
	return out
}

// changesTo gives the fields that differ. One that is emptied holds nil.
func (d definition) changesTo(want definition) fields {
	before, changes := d.fields(), want.fields()
	for name, value := range before {
		if bytes.Equal(changes[name], value) {
			delete(changes, name)
		} else if changes[name] == nil {
			changes[name] = nil
		}
	}
	return changes
}

// attachments gives the fields that go out with every update, since the API may detach what one leaves out.
func (d definition) attachments() fields {
	return definition{
		SecurityGroups: d.SecurityGroups, AntiAffinityGroups: d.AntiAffinityGroups, PrivateNetworks: d.PrivateNetworks, ElasticIPs: d.ElasticIPs,
		DeployTarget: d.DeployTarget, SSHKey: d.SSHKey, SSHKeys: d.SSHKeys, MIGProfiles: d.MIGProfiles,
		VPC: d.VPC, CPUManager: d.CPUManager, KubeReserved: d.KubeReserved, SystemReserved: d.SystemReserved, MaxPods: d.MaxPods,
	}.fields()
}

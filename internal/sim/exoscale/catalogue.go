package exoscale

import (
	"cmp"
	_ "embed"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
)

// The public templates. They are made up: the recorded ones have no names.
const (
	UbuntuTemplateID   = "7e300000-0000-4000-8000-000000000001"
	UbuntuTemplateName = "Linux Ubuntu 24.04 LTS 64-bit"
	DebianTemplateID   = "7e300000-0000-4000-8000-000000000002"
	DebianTemplateName = "Linux Debian 13 (Trixie) 64-bit"
	// SKSTemplateID is what a node pool gets unless it pins another.
	SKSTemplateID = "7e300000-0000-4000-8000-000000000003"
)

const gib = 1 << 30

// InstanceType is a type as the API shows it.
type InstanceType struct {
	ID         string   `json:"id"`
	Family     string   `json:"family"`
	Size       string   `json:"size"`
	CPUs       int      `json:"cpus"`
	Memory     int      `json:"memory"`
	GPUs       int      `json:"gpus,omitempty"`
	Zones      []string `json:"zones"`
	Authorized bool     `json:"authorized"`
	// Withdrawn takes the type out of the catalogue altogether. Pools that have it keep it.
	Withdrawn bool `json:"-"`
}

// Name is family.size.
func (t InstanceType) Name() string { return t.Family + "." + t.Size }

// Template is a template as the API shows it.
type Template struct {
	ID                 string `json:"id"`
	Name               string `json:"name"`
	Description        string `json:"description"`
	Family             string `json:"family"`
	Version            string `json:"version"`
	Build              string `json:"build"`
	Checksum           string `json:"checksum"`
	Maintainer         string `json:"maintainer"`
	CreatedAt          string `json:"created-at"`
	DefaultUser        string `json:"default-user"`
	BootMode           string `json:"boot-mode"`
	Size               int    `json:"size"`
	Visibility         string `json:"visibility"`
	ConsistentSnapshot bool   `json:"application-consistent-snapshot-enabled"`
	PasswordEnabled    bool   `json:"password-enabled"`
	SSHKeyEnabled      bool   `json:"ssh-key-enabled"`
}

// typeTable holds figures that Exoscale published in August 2026.
//
//go:embed types.csv
var typeTable string

func zones() []string {
	return []string{"ch-gva-2", "ch-dk-2", "at-vie-1", "de-fra-1", "bg-sof-1", "de-muc-1", "at-vie-2", "hr-zag-1"}
}

func instanceTypes() []InstanceType {
	number := func(cell string) int {
		n, err := strconv.Atoi(cell)
		if err != nil {
			panic(err)
		}
		return n
	}
	var types []InstanceType
	for i, line := range strings.Fields(typeTable)[1:] {
		cells := strings.Split(line, ",")
		t := InstanceType{
			ID: fmt.Sprintf("717e0000-0000-4000-8000-%012d", i+1), Family: cells[0], Size: cells[1],
			CPUs: number(cells[2]), Memory: number(cells[3]) << 20, GPUs: number(cells[4]),
			Zones: strings.Split(cells[5], "+"), Authorized: true,
		}
		if cells[5] == "all" {
			t.Zones = zones()
		}
		types = append(types, t)
	}
	return types
}

func newTemplate(id, name, family, version string) Template {
	return Template{
		ID: id, Name: name, Description: name, Family: family, Version: version, Build: "1",
		Checksum: strings.ReplaceAll(id, "-", ""), Maintainer: "simulator", CreatedAt: "2026-08-01T00:00:00Z",
		DefaultUser: family, BootMode: "legacy", Size: 10 * gib, Visibility: "public", SSHKeyEnabled: true,
	}
}

func templates() []Template {
	return []Template{
		newTemplate(UbuntuTemplateID, UbuntuTemplateName, "ubuntu", "24.04"),
		newTemplate(DebianTemplateID, DebianTemplateName, "debian", "13"),
		newTemplate(SKSTemplateID, "sks-node", "sks", ClusterVersion),
	}
}

// listZones points every zone back at the simulator, or a client would move on to the real cloud.
func listZones(r *core.Request) (any, error) {
	type zone struct {
		ID          string `json:"id"`
		Name        string `json:"name"`
		APIEndpoint string `json:"api-endpoint"`
		SOSEndpoint string `json:"sos-endpoint"`
	}
	self := "http://" + r.Host
	if r.TLS != nil {
		self = "https://" + r.Host
	}
	var all []zone
	for i, name := range zones() {
		all = append(all, zone{fmt.Sprintf("204e0000-0000-4000-8000-%012d", i+1), name, self + "/v2", self})
	}
	return map[string][]zone{"zones": all}, nil
}

func (e *Exoscale) typeByID(id string) *InstanceType {
	if i := slices.IndexFunc(e.types, func(t InstanceType) bool { return t.ID == id }); i >= 0 {
		return &e.types[i]
	}
	return nil
}

func (e *Exoscale) typeByName(name string) (*InstanceType, error) {
	if i := slices.IndexFunc(e.types, func(t InstanceType) bool { return t.Name() == name }); i >= 0 {
		return &e.types[i], nil
	}
	return nil, fmt.Errorf("there is no instance type %q: write family.size", name)
}

func (e *Exoscale) templateByID(id string) *Template {
	if i := slices.IndexFunc(e.templates, func(t Template) bool { return t.ID == id }); i >= 0 {
		return &e.templates[i]
	}
	return nil
}

func (e *Exoscale) listTypes(*core.Request) (any, error) {
	listed := slices.DeleteFunc(slices.Clone(e.types), func(t InstanceType) bool { return t.Withdrawn })
	return map[string][]InstanceType{"instance-types": listed}, nil
}

func (e *Exoscale) getType(r *core.Request) (any, error) {
	if t := e.typeByID(r.ID()); t != nil && !t.Withdrawn {
		return t, nil
	}
	return nil, notFound("instance type", r.ID())
}

func (e *Exoscale) listTemplates(r *core.Request) (any, error) {
	return map[string][]Template{"templates": slices.DeleteFunc(slices.Clone(e.templates), func(t Template) bool {
		return t.Visibility != cmp.Or(r.Query.Get("visibility"), "public") || t.Family != cmp.Or(r.Query.Get("family"), t.Family)
	})}, nil
}

func (e *Exoscale) getTemplate(r *core.Request) (any, error) {
	if t := e.templateByID(r.ID()); t != nil {
		return t, nil
	}
	return nil, notFound("template", r.ID())
}

// Package kopssshkey is the resource kubepool_kops_ssh_key.
package kopssshkey

import (
	"cmp"
	"context"
	"fmt"

	"github.com/hashicorp/terraform-plugin-framework/list"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/planmodifier"
	"github.com/hashicorp/terraform-plugin-framework/types"
	iam "github.com/scaleway/scaleway-sdk-go/api/iam/v1alpha1"

	"github.com/kubepool/terraform-provider-kubepool/internal/kops"
	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/check"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/kopsglue"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/pools"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/values"
)

var kind = kopsglue.Kind{
	Disposable: true,
	Name:       "kops_ssh_key", Noun: "SSH key", Attributes: attributes, Identity: []string{"id"}, Targets: targets,
	Description: "The SSH key of a kops cluster on Scaleway, named as kops names it. Scaleway lets a key into every server of its project.\n\n" +
		"A key cannot bear tags, so one that is already there under the name is never taken over: the apply stops and gives the import command. " +
		"That is also how an apply that was killed while creating the key is finished.",
}

// New makes the resource.
func New() resource.Resource { return &kopsglue.Single[model, *model]{Kind: kind} }

// NewList makes the list resource.
func NewList() list.ListResource { return &kopsglue.Single[model, *model]{Kind: kind} }

func attributes() map[string]schema.Attribute {
	parses := func(text string) error {
		_, err := kops.ParsePublicKey(text)
		return err
	}
	all := kopsglue.PlaceAttributes(map[string]schema.Attribute{
		"public_key": schema.StringAttribute{
			Required: true, Validators: check.Required(parses), PlanModifiers: []planmodifier.String{values.IgnoreRespelling(kops.SameKey)},
			MarkdownDescription: pools.Replace + "The line of an OpenSSH `.pub` file. Its comment and the white space around it do not count.",
		},
		"id":          pools.Computed("The key's UUID."),
		"name":        pools.Computed("`kubernetes.<cluster>-<fingerprint>`."),
		"fingerprint": pools.Computed("The MD5 fingerprint, as kops writes it."),
		"disabled":    schema.BoolAttribute{Computed: true, MarkdownDescription: "Whether someone has disabled the key. The provider does not undo that."},
	})
	delete(all, "zone")
	return all
}

type model struct {
	kopsglue.Common
	ClusterName types.String `tfsdk:"cluster_name"`
	ProjectID   types.String `tfsdk:"project_id"`
	PublicKey   types.String `tfsdk:"public_key"`
	Name        types.String `tfsdk:"name"`
	Fingerprint types.String `tfsdk:"fingerprint"`
	Disabled    types.Bool   `tfsdk:"disabled"`
}

func (m *model) Location() kopsglue.Place {
	return kopsglue.Place{ClusterName: m.ClusterName, ProjectID: m.ProjectID}
}

func (m *model) SetLocation(place kopsglue.Place) {
	m.ClusterName, m.ProjectID = place.ClusterName, place.ProjectID
}

func (m *model) Plan(_ context.Context, p *kopsglue.Planning, config, state *model) {
	if key, err := kops.ParsePublicKey(config.PublicKey.ValueString()); err == nil {
		m.Fingerprint = types.StringValue(key.Fingerprint)
		if !config.ClusterName.IsUnknown() {
			m.Name = types.StringValue(kops.SSHKeyName(config.ClusterName.ValueString(), key.Fingerprint))
		}
	}
	// A key that Scaleway took before still works.
	isNew := state == nil || !kops.SameKey(config.PublicKey.ValueString(), state.PublicKey.ValueString())
	if key, _ := kops.ParsePublicKey(config.PublicKey.ValueString()); isNew && key.IsDSA() {
		p.Report(problem.Errorf("public_key", "DSA keys are refused", "Scaleway no longer takes them. Make a new key with `ssh-keygen -t ed25519`."))
	}
	if state == nil {
		return
	}
	m.Disabled = state.Disabled
	if !kops.SameKey(config.PublicKey.ValueString(), state.PublicKey.ValueString()) {
		p.Replace("public_key", config.PublicKey.IsUnknown())
	}
}

func (m *model) refresh(key *iam.SSHKey) {
	public, _ := kops.ParsePublicKey(key.PublicKey)
	m.ID, m.Name, m.Disabled = types.StringValue(key.ID), types.StringValue(key.Name), types.BoolValue(key.Disabled)
	m.PublicKey, m.Fingerprint = values.KeepString(m.PublicKey, key.PublicKey, kops.SameKey), values.String(public.Fingerprint)
}

func (m *model) Create(ctx context.Context, env kopsglue.Env) (bool, error) {
	public, err := kops.ParsePublicKey(m.PublicKey.ValueString())
	if err != nil {
		return false, err
	}
	key, err := env.CreateSSHKey(ctx, env.Cluster, public)
	if key != nil {
		m.refresh(key)
	}
	return key != nil, err
}

func (m *model) Read(ctx context.Context, env kopsglue.Env) (bool, error) {
	key, err := env.ReadSSHKey(ctx, env.Cluster.ProjectID, m.UUID())
	if key != nil {
		m.refresh(key)
	}
	return key != nil, err
}

func (m *model) Update(ctx context.Context, env kopsglue.Env, state *model) error {
	if m.Name.Equal(state.Name) {
		return nil
	}
	return env.RenameSSHKey(ctx, env.Cluster.ProjectID, m.UUID(), m.Name.ValueString())
}

func (m *model) Delete(ctx context.Context, env kopsglue.Env) error {
	return env.DeleteSSHKey(ctx, env.Cluster.ProjectID, m.UUID())
}

func (m *model) Seed(ctx context.Context, service *kops.Service, target kopsglue.Target) (kops.Cluster, error) {
	key, err := service.SSHKey(ctx, "", target.ID)
	if key == nil {
		return kops.Cluster{}, cmp.Or(err, fmt.Errorf("there is no SSH key %s", target.ID))
	}
	cluster := kops.Cluster{Scope: kops.Scope{ProjectID: key.ProjectID}, Name: kops.ClusterOfSSHKey(key.Name)}
	if cluster.Name == "" {
		return cluster, fmt.Errorf("SSH key %q is not one of a kops cluster, which is named kubernetes.<cluster>-<fingerprint>", key.Name)
	}
	m.refresh(key)
	return cluster, nil
}

func targets(ctx context.Context, service *kops.Service, scope kops.Scope) ([]kopsglue.Target, error) {
	keys, err := service.SSHKeys(ctx, scope.ProjectID)
	var found []kopsglue.Target
	for _, key := range keys {
		if cluster := kops.ClusterOfSSHKey(key.Name); cluster != "" {
			found = append(found, kopsglue.Target{ID: key.ID, ClusterName: cluster, Title: key.Name})
		}
	}
	return found, err
}

package exoscalepool

import (
	"context"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework-validators/int64validator"
	"github.com/hashicorp/terraform-plugin-framework-validators/mapvalidator"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/kubepool/terraform-provider-kubepool/internal/exoscale"
	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/check"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/pools"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/values"
)

func instancePools() *poolResource {
	return newResource(kind{
		TypeName: exoscale.InstancePoolType, Member: "instance", Schema: instancePoolSchema, NewModel: func() model { return &instancePool{} },
		MachineArguments: []string{"template_id", "user_data", "user_data_wo_version", "key_pair", "network_ids"},
		ListDescription:  "The instance pools of a zone, for `terraform query`. Those behind SKS node pools are left out.",
	}, "exoscale_instance_pool")
}

type instancePool struct {
	common
	ElasticIPs        types.Set    `tfsdk:"elastic_ip_ids"`
	MinAvailable      types.Int64  `tfsdk:"min_available"`
	TemplateID        types.String `tfsdk:"template_id"`
	UserData          types.String `tfsdk:"user_data"`
	UserDataWO        types.String `tfsdk:"user_data_wo"`
	UserDataWOVersion types.Int64  `tfsdk:"user_data_wo_version"`
	KeyPair           types.String `tfsdk:"key_pair"`
	Networks          types.Set    `tfsdk:"network_ids"`

	ImportedUserData types.String `tfsdk:"imported_user_data"`

	// keepsUserData is no attribute. It is set on a configuration whose write-only user data has been applied in this version.
	keepsUserData bool
}

func instancePoolSchema() schema.Schema {
	return schema.Schema{
		MarkdownDescription: "An Exoscale instance pool whose members are Kubernetes nodes, which shrinks and rolls with a drain.\n\n" + resourceNotes,
		Attributes: attributes(map[string]schema.Attribute{
			"name": nameAttribute("Unique in the zone."),
			"labels": schema.MapAttribute{
				Optional: true, ElementType: types.StringType,
				Validators:          check.MapOfAtMost(check.MaxTags, mapvalidator.KeysAre(check.Required(check.NotReserved)...)),
				MarkdownDescription: pools.Live + "Labels of the pool. They are not Node labels.",
			},
			"instance_prefix":    prefixAttribute("Starts the names of new members."),
			"security_group_ids": idSet(pools.Live + "Security groups of the members."),
			"elastic_ip_ids":     idSet(pools.Live + "Elastic IPs of the members."),
			"min_available": schema.Int64Attribute{
				Optional: true, Computed: true, Validators: []validator.Int64{int64validator.Between(0, scaling.MaxMembers)},
				MarkdownDescription: pools.Live + "Exoscale's own minimum of running members, which cluster-autoscaler does not read. " +
					"When unset, the pool keeps its own, lowered only to let it shrink.",
			},
			"template_id": schema.StringAttribute{
				Required: true, Validators: check.Required(exoscale.CheckID), PlanModifiers: sameID, MarkdownDescription: pools.Rolls + "The members' template.",
			},
			"disk_size": diskAttribute(10),
			"user_data": schema.StringAttribute{
				Optional: true, Sensitive: true,
				MarkdownDescription: pools.Rolls + "cloud-init data, as text or in base64, which may be gzipped. " +
					"An imported pool keeps its own until this is first set, since generated configuration leaves sensitive values out.",
			},
			"user_data_wo":         schema.StringAttribute{Optional: true, WriteOnly: true, Sensitive: true, MarkdownDescription: pools.WriteOnlyDescription},
			"user_data_wo_version": pools.WriteOnlyVersionAttribute(),
			"key_pair":             schema.StringAttribute{Optional: true, MarkdownDescription: pools.Rolls + "Name of the SSH key to authorize."},
			"network_ids":          idSet(pools.Rolls + "Private networks of the members."),

			"imported_user_data": pools.Computed("A digest of the user data that the pool had when it was imported, which an unset `user_data` leaves alone. Null otherwise."),
		}),
	}
}

func (m *instancePool) Key() pools.Key {
	return pools.Key{Type: exoscale.InstancePoolType, Name: m.Name.ValueString()}
}

func (m *instancePool) AssumedSnapshot() exoscale.Snapshot { return assumedSnapshot(m) }

func (m *instancePool) spec() exoscale.Spec {
	spec := m.common.spec()
	spec.ElasticIPs, spec.MinAvailable = ids(m.ElasticIPs), values.Int(m.MinAvailable)
	spec.Machine.Template, spec.Machine.SSHKey, spec.Machine.Networks = strings.ToLower(m.TemplateID.ValueString()), m.KeyPair.ValueString(), ids(m.Networks)
	if content := m.userData(); !content.IsNull() {
		spec.UserData, spec.Machine.UserData = content.ValueString(), exoscale.UserDataDigest(content.ValueString())
	}
	return spec
}

// userData is null if the pool is to keep its own.
func (m *instancePool) userData() types.String {
	switch {
	case m.keepsUserData || strings.HasPrefix(m.UserData.ValueString(), pools.DigestPrefix):
		return types.StringNull()
	case !m.UserDataWOVersion.IsNull():
		return m.UserDataWO
	}
	return m.UserData
}

// inherit tells user data that was removed, and must be cleared, from user data that was never set.
func (m *instancePool) inherit(other model, rolling bool) {
	state := other.(*instancePool)
	m.keepsUserData = !m.UserDataWOVersion.IsNull() && m.UserDataWOVersion.Equal(state.UserDataWOVersion) && !rolling
	if m.UserData.IsNull() && (!state.UserData.IsNull() || !state.UserDataWOVersion.IsNull()) {
		m.UserData = types.StringValue("")
	}
}

func (m *instancePool) machineKnown(ctx context.Context) bool {
	return m.common.machineKnown(ctx) && values.Known(ctx, m.TemplateID, m.userData(), m.UserDataWOVersion, m.KeyPair, m.Networks)
}

func (m *instancePool) Refresh(pool *exoscale.Pool) {
	if m.showsMachineOf(pool) {
		m.refreshMachine(pool)
	}
	m.common.Refresh(pool)
	m.ElasticIPs, m.MinAvailable = keepIDs(m.ElasticIPs, pool.ElasticIPs), types.Int64Value(int64(*pool.MinAvailable))
}

func (m *instancePool) refreshMachine(pool *exoscale.Pool) {
	if m.Imported() && m.UserData.IsNull() && pool.HasUserData() {
		m.ImportedUserData = types.StringValue(pool.Machine.UserData)
	}
	// The pool's own text never goes into state: it may be write-only, and left there by a rollout that failed.
	switch isImported := m.UserData.IsNull() && m.ImportedUserData.ValueString() == pool.Machine.UserData; {
	case isImported || !m.UserDataWOVersion.IsNull() || exoscale.UserDataDigest(m.UserData.ValueString()) == pool.Machine.UserData:
	case pool.HasUserData():
		m.UserData = types.StringValue(pools.DigestPrefix + pool.Machine.UserData)
	default:
		m.UserData = types.StringNull()
	}
	m.TemplateID = values.KeepString(m.TemplateID, pool.Machine.Template, strings.EqualFold)
	m.KeyPair, m.Networks = values.KeepString(m.KeyPair, pool.Machine.SSHKey, values.Exact), keepIDs(m.Networks, pool.Machine.Networks)
}

func (m *instancePool) Applied(pool *exoscale.Pool) {
	m.common.Applied(pool)
	values.Fill(&m.ImportedUserData, types.StringNull())
	values.Fill(&m.MinAvailable, types.Int64Value(int64(*pool.MinAvailable)))
}

func (m *instancePool) Validate(ctx context.Context) []problem.Problem {
	problems := append(m.common.Validate(ctx), pools.CheckUserData(m.UserData, m.UserDataWO, m.UserDataWOVersion)...)
	if err := exoscale.CheckUserData(m.userData().ValueString()); err != nil {
		// No attribute: Terraform would quote the line.
		problems = append(problems, problem.Errorf("", "Too much user_data", "Exoscale would refuse it: %v.", err))
	}
	size := m.SizeRule()
	if floor, _ := size.Range(scaling.MaxMembers); m.SizeKnown(ctx) && m.MinAvailable.ValueInt64() > int64(floor) {
		problems = append(problems, problem.Errorf("min_available", "min_available is above the pool's floor",
			"The pool may have as few as %d. Lower min_available to that, or raise the size.", floor))
	}
	return problems
}

func (m *instancePool) keep(config, state model) {
	m.ImportedUserData = state.(*instancePool).ImportedUserData
	values.IfUnset(config.(*instancePool).MinAvailable, &m.MinAvailable, state.(*instancePool).MinAvailable)
}

func (m *instancePool) updating(config model) {
	values.IfUnset(config.(*instancePool).MinAvailable, &m.MinAvailable, types.Int64Unknown())
}

func (*instancePool) replacedBy(model, func(string, bool)) {}

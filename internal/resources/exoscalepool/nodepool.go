package exoscalepool

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework-validators/int64validator"
	"github.com/hashicorp/terraform-plugin-framework-validators/mapvalidator"
	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/kubepool/terraform-provider-kubepool/internal/exoscale"
	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/kubemeta"
	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/check"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/pools"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/values"
)

const (
	leastLVMDiskGiB = 100
	highestMaxPods  = 65535
)

func nodepools() *poolResource {
	return newResource(kind{
		TypeName: exoscale.NodepoolType, Member: "node", Upgrades: true,
		Schema: nodepoolSchema, NewModel: func() model { return &nodepool{} },
		MachineArguments: []string{"private_network_ids", "kubelet_image_gc", "kubelet_max_pods", "nvidia_mig_profile"},
		Identity:         []pools.Field{{Name: "cluster_id", Required: true, Description: "The SKS cluster's UUID."}},
		ListDescription:  "The SKS node pools of a zone or of one cluster, for `terraform query`.",
		Filters:          []pools.Field{{Name: "cluster_id", Rule: exoscale.CheckID, Description: "List only this cluster's node pools."}},
	}, "exoscale_sks_nodepool")
}

type nodepool struct {
	common
	ClusterID  types.String `tfsdk:"cluster_id"`
	StorageLVM types.Bool   `tfsdk:"storage_lvm"`
	Taints     types.Map    `tfsdk:"taints"`
	Networks   types.Set    `tfsdk:"private_network_ids"`
	ImageGC    types.Object `tfsdk:"kubelet_image_gc"`
	MaxPods    types.Int64  `tfsdk:"kubelet_max_pods"`
	MIGProfile types.String `tfsdk:"nvidia_mig_profile"`

	InstancePoolID types.String `tfsdk:"instance_pool_id"`
	TemplateID     types.String `tfsdk:"template_id"`
	Version        types.String `tfsdk:"version"`
	CreatedAt      types.String `tfsdk:"created_at"`
}

func nodepoolSchema() schema.Schema {
	lowerCase := func(name string) error {
		if lower := strings.ToLower(name); lower != name {
			return fmt.Errorf("SKS takes only lower-case names; write %q", lower)
		}
		return nil
	}
	percent := []validator.Int64{int64validator.Between(0, 100)}
	return schema.Schema{
		MarkdownDescription: "A node pool of an Exoscale SKS cluster, which shrinks and rolls with a drain. " +
			"With no `kubernetes` here or on the provider, it drains through a short-lived kubeconfig from SKS.\n\n" + resourceNotes,
		Attributes: attributes(map[string]schema.Attribute{
			"cluster_id": schema.StringAttribute{
				Required: true, Validators: check.Required(exoscale.CheckID), PlanModifiers: sameID, MarkdownDescription: pools.Replace + "The SKS cluster.",
			},
			"storage_lvm": pools.Flag(false, pools.Replace+"Partition the disks for persistent storage, which needs a `disk_size` of 100. SKS takes this only at creation."),
			"name":        nameAttribute("In lower case, and unique in the cluster.", lowerCase),
			"labels": schema.MapAttribute{
				Optional: true, ElementType: types.StringType, Validators: check.Labels(),
				MarkdownDescription: pools.Live + "Labels of the pool and its nodes. A change may reach only new nodes; to be sure of all, put the map in `rollout.triggers` too.",
			},
			"taints": schema.MapAttribute{
				Optional: true, ElementType: types.StringType,
				Validators: []validator.Map{
					mapvalidator.KeysAre(check.Required(kubemeta.CheckKey, check.NotReserved)...), mapvalidator.ValueStringsAre(check.Required(exoscale.CheckTaint)...),
				},
				MarkdownDescription: pools.Live + "Taints of the nodes, as `key = \"value:Effect\"`. As with `labels`, a change may reach only new nodes.",
			},
			"instance_prefix": prefixAttribute("Starts the names of new nodes, in lower case."),
			"security_group_ids": idSet(pools.Live + "Security groups of the nodes. If the cluster has a default security group, " +
				"SKS attaches it too. That group stays attached, and shows here only if you list it."),
			"disk_size":           diskAttribute(20),
			"private_network_ids": idSet(pools.Rolls + "Private networks of the nodes."),
			"kubelet_image_gc": schema.SingleNestedAttribute{
				Optional:            true,
				MarkdownDescription: pools.Rolls + "The kubelet's image garbage collection. What is unset or 0 stays as SKS has it.",
				Attributes: map[string]schema.Attribute{
					"high_threshold": schema.Int64Attribute{Optional: true, Validators: percent, MarkdownDescription: "Percentage of disk use above which it always runs."},
					"low_threshold":  schema.Int64Attribute{Optional: true, Validators: percent, MarkdownDescription: "Percentage of disk use below which it never runs."},
					"min_age":        schema.StringAttribute{Optional: true, Validators: check.Optional(check.Duration(0)), MarkdownDescription: "How long an unused image is kept, like `1h`."},
				},
			},
			"kubelet_max_pods": schema.Int64Attribute{
				Optional: true, Computed: true, Validators: []validator.Int64{int64validator.Between(1, highestMaxPods)},
				MarkdownDescription: pools.Rolls + fmt.Sprintf("The most pods on one node, from 1 to %d. "+
					"When unset, a new pool gets the kubelet's default of %d and an existing one keeps its own.",
					highestMaxPods, exoscale.DefaultMaxPods),
			},
			"nvidia_mig_profile": schema.StringAttribute{
				Optional: true, MarkdownDescription: pools.Rolls + "How to partition each GPU, like `2g.12gb`, for the families `gpua30`, `gpurtx6000pro` and `gpub300`.",
			},

			"instance_pool_id": pools.Computed("The instance pool behind the node pool, for a network load balancer."),
			"template_id":      pools.Computed("The template of new nodes, which SKS picks."),
			"version": pools.Computed("The pool's Kubernetes version. New nodes get the newest patch of the cluster's minor version, " +
				"which may be ahead of the control plane. " +
				"To replace the nodes after an upgrade, set `rollout.upgrade`."),
			"created_at": pools.Computed("When the pool was created."),
		}),
	}
}

func (m *nodepool) ref() exoscale.Ref {
	ref := m.common.ref()
	ref.ClusterID = strings.ToLower(m.ClusterID.ValueString())
	return ref
}

func (m *nodepool) Key() pools.Key {
	return pools.Key{Type: exoscale.NodepoolType, Cluster: m.ref().ClusterID, Name: m.Name.ValueString()}
}

func (m *nodepool) Identity(snapshot exoscale.Snapshot) map[string]string {
	identity := m.common.Identity(snapshot)
	identity["cluster_id"] = m.ref().ClusterID
	return identity
}

func (m *nodepool) AssumedSnapshot() exoscale.Snapshot { return assumedSnapshot(m) }

func (m *nodepool) imageGC() exoscale.ImageGC {
	return exoscale.ImageGC{
		High: values.Field[types.Int64](m.ImageGC, "high_threshold").ValueInt64(), Low: values.Field[types.Int64](m.ImageGC, "low_threshold").ValueInt64(),
		MinAge: values.Field[types.String](m.ImageGC, "min_age").ValueString(),
	}
}

func (m *nodepool) spec() exoscale.Spec {
	spec := m.common.spec()
	spec.Taints, spec.StorageLVM = values.StringMap(m.Taints), m.StorageLVM.ValueBool()
	spec.Machine.Networks, spec.Machine.ImageGC, spec.Machine.MIGProfile = ids(m.Networks), m.imageGC(), m.MIGProfile.ValueString()
	spec.Machine.MaxPods = m.MaxPods.ValueInt64()
	return spec
}

func (m *nodepool) machineKnown(ctx context.Context) bool {
	return m.common.machineKnown(ctx) && values.Known(ctx, m.Networks, m.ImageGC, m.MIGProfile, m.MaxPods)
}

func (m *nodepool) Refresh(pool *exoscale.Pool) {
	if m.showsMachineOf(pool) {
		m.refreshImageGC(pool.Machine.ImageGC)
		// A pool that sets no limit runs with the default, so a configured default is not drift.
		if pool.Machine.MaxPods != 0 || m.MaxPods.ValueInt64() != exoscale.DefaultMaxPods {
			m.MaxPods = values.Positive(pool.Machine.MaxPods)
		}
		m.Networks, m.MIGProfile = keepIDs(m.Networks, pool.Machine.Networks), values.KeepString(m.MIGProfile, pool.Machine.MIGProfile, values.Exact)
	}
	m.common.Refresh(pool)
	m.StorageLVM, m.Taints = types.BoolValue(pool.StorageLVM), values.KeepMap(m.Taints, pool.Taints)
	m.InstancePoolID, m.CreatedAt = values.String(pool.InstancePoolID), values.Time(pool.CreatedAt)
	m.TemplateID, m.Version = values.String(pool.Machine.Template), values.String(pool.Version)
}

// refreshImageGC leaves out what is not configured, for which SKS may report its defaults.
func (m *nodepool) refreshImageGC(live exoscale.ImageGC) {
	if m.ImageGC.IsNull() && (!m.Imported() || live == exoscale.ImageGC{}) {
		return
	}
	threshold := func(name string, live int64) attr.Value {
		prior := values.Field[types.Int64](m.ImageGC, name)
		if prior.Equal(types.Int64Value(0)) {
			return prior
		}
		if live == 0 || prior.IsNull() && !m.Imported() {
			return types.Int64Null()
		}
		return types.Int64Value(live)
	}
	age := values.Field[types.String](m.ImageGC, "min_age")
	if age.ValueString() != "" || m.Imported() {
		age = values.KeepString(age, live.MinAge, exoscale.SameAge)
	}
	m.ImageGC = types.ObjectValueMust(imageGCTypes, map[string]attr.Value{
		"high_threshold": threshold("high_threshold", live.High), "low_threshold": threshold("low_threshold", live.Low), "min_age": age,
	})
}

var imageGCTypes = map[string]attr.Type{"high_threshold": types.Int64Type, "low_threshold": types.Int64Type, "min_age": types.StringType}

func (m *nodepool) Applied(pool *exoscale.Pool) {
	m.common.Applied(pool)
	values.Fill(&m.MaxPods, values.Positive(pool.Machine.MaxPods))
	values.Fill(&m.InstancePoolID, values.String(pool.InstancePoolID))
	values.Fill(&m.CreatedAt, values.Time(pool.CreatedAt))
	values.Fill(&m.TemplateID, values.String(pool.Machine.Template))
	values.Fill(&m.Version, values.String(pool.Version))
}

func (m *nodepool) Validate(ctx context.Context) []problem.Problem {
	problems := m.common.Validate(ctx)
	if m.StorageLVM.ValueBool() && !m.DiskSize.IsUnknown() && m.DiskSize.ValueInt64() < leastLVMDiskGiB {
		problems = append(problems, problem.Errorf("storage_lvm", "The disk is too small", "storage_lvm needs more room. Set disk_size to at least %d.", leastLVMDiskGiB))
	}
	taints := values.StringMap(m.Taints)
	for _, key := range slices.Sorted(maps.Keys(taints)) {
		if err := exoscale.CheckTaintForKubernetes(taints[key]); err != nil {
			problems = append(problems, problem.Warnf("taints", "Kubernetes may refuse the taint",
				"SKS takes the taint %q, but nodes that have it may fail to join: %v.", key, err))
		}
	}
	if gc := m.imageGC(); gc.High > 0 && gc.Low >= gc.High {
		problems = append(problems, problem.Errorf("kubelet_image_gc.low_threshold", "Crossed thresholds", "The kubelet needs low_threshold to be below high_threshold (%d). Lower it.", gc.High))
	}
	return problems
}

func (m *nodepool) keep(config, state model) {
	s := state.(*nodepool)
	values.IfUnset(config.(*nodepool).MaxPods, &m.MaxPods, s.MaxPods)
	m.InstancePoolID, m.CreatedAt, m.TemplateID, m.Version = s.InstancePoolID, s.CreatedAt, s.TemplateID, s.Version
}

func (m *nodepool) updating(model) {
	m.TemplateID, m.Version = types.StringUnknown(), types.StringUnknown()
}

func (m *nodepool) replacedBy(state model, replace func(attribute string, unknown bool)) {
	s := state.(*nodepool)
	if !strings.EqualFold(m.ClusterID.ValueString(), s.ClusterID.ValueString()) {
		replace("cluster_id", m.ClusterID.IsUnknown())
	}
	if m.StorageLVM.IsUnknown() || m.StorageLVM.ValueBool() != s.StorageLVM.ValueBool() {
		replace("storage_lvm", m.StorageLVM.IsUnknown())
	}
}

func (*nodepool) inherit(model, bool) {}

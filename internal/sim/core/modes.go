package core

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
)

// Modes choose among behaviours where the real one is unknown. An empty field
// means its default, which is the first of its values.
type Modes struct {
	// Bounds is what new bounds that exclude the size do to an autoscaled pool.
	Bounds Bounds `json:"bounds" values:"refuse,clamp,ignore"`
	// FixedSizeOutsideBounds covers a size outside the bounds with autoscaling off. It applies only under FixedBoundsKeep.
	FixedSizeOutsideBounds Verdict `json:"fixed_size_outside_bounds" values:"refuse,accept"`
	// DeleteNodeAtMin covers deleting a node of a pool that is at its floor. Pinned bounds are not a floor.
	DeleteNodeAtMin Verdict `json:"delete_node_at_min" values:"accept,refuse"`
	// DeleteNodeSizeDrop is when deleting a node lowers the pool's size.
	DeleteNodeSizeDrop Timing `json:"delete_node_size_drop" values:"immediate,delayed"`
	// ShrinkDrains is whether lowering the size drains the nodes that go.
	ShrinkDrains Switch `json:"shrink_drains" values:"off,on"`
	// ShrinkVictim is which node goes when the size is lowered.
	ShrinkVictim Victim `json:"shrink_victim" values:"random,newest,oldest"`
	// AutoscalerRoutes is how cluster-autoscaler's own routes answer a user's key.
	AutoscalerRoutes Routes `json:"autoscaler_routes" values:"forbidden,absent,new,old,both"`
	// AutoscalerCPU is the unit of CPU on those routes.
	AutoscalerCPU CPUUnit `json:"autoscaler_cpu" values:"cores,millicores"`
	// AutoscalerAllocatable is whether those routes give allocatable resources. No other route does.
	AutoscalerAllocatable Switch `json:"autoscaler_allocatable" values:"on,off"`
	// PoolShortage is how a lack of quota or stock shows on a pool.
	PoolShortage Shortage `json:"pool_shortage" values:"refuse,warning,creation_error,endless"`
	// StockFailure is when a server of a sold-out type fails.
	StockFailure StockFailure `json:"stock_failure" values:"create,poweron"`
	// RefusalStatus is the status of a refusal that no recording shows.
	RefusalStatus RefusalStatus `json:"refusal_status" values:"vary,400,409,412"`
	// ListLag makes lists show creations and deletions late.
	ListLag Switch `json:"list_lag" values:"off,on"`
	// SmallPages cuts every page to SmallPage items, whatever was asked.
	SmallPages Switch `json:"small_pages" values:"off,on"`
	// InstanceTags is how the Instance API combines the tags of a filter.
	InstanceTags TagMatch `json:"instance_tags" values:"and,or"`
	// BackendRedundantChange covers adding a backend address twice and removing an absent one.
	BackendRedundantChange Verdict `json:"backend_redundant_change" values:"refuse,accept"`
	// BackendShuffle returns a backend's addresses in random order.
	BackendShuffle Switch `json:"backend_shuffle" values:"on,off"`
	// LBWriteBeforeReady covers writes to a load balancer that is not ready.
	LBWriteBeforeReady Verdict `json:"lb_write_before_ready" values:"refuse,accept"`
	// LBReleaseAttachedIP covers releasing an address that a load balancer holds.
	LBReleaseAttachedIP Verdict `json:"lb_release_attached_ip" values:"refuse,accept"`
	// LBDeleteUsedBackend covers deleting a backend that a frontend uses.
	LBDeleteUsedBackend Verdict `json:"lb_delete_used_backend" values:"refuse,accept"`
	// DuplicateSSHKey covers adding a key that the project already has.
	DuplicateSSHKey Verdict `json:"duplicate_ssh_key" values:"accept,refuse"`
	// NICRelease is when a terminated server's NICs and private addresses go.
	NICRelease Timing `json:"nic_release" values:"delayed,immediate"`
	// NICDeleteV2 covers deleting an attached NIC through the unstable v2alpha1 route.
	NICDeleteV2 Verdict `json:"nic_delete_v2" values:"accept,refuse"`
	// RateLimit answers one request in ten with a bare 429.
	RateLimit Switch `json:"rate_limit" values:"off,on"`
	// ServerTypePrice is what the Instance API's server types give as their deprecated prices.
	ServerTypePrice TypePrice `json:"server_type_price" values:"zero,null,listed"`
	// CatalogPageSize is what the product catalog does with a page size above 100.
	CatalogPageSize PageSize `json:"catalog_page_size" values:"any,cap,refuse"`
	// FixedBounds is what happens to bounds other than the size in a request for a pool without autoscaling.
	FixedBounds FixedBounds `json:"fixed_bounds" values:"ignore,refuse,keep"`
	// ResizeWhileUpgrading is the answer to resizing a pool, or deleting one of its nodes, during an upgrade.
	ResizeWhileUpgrading ResizeAnswer `json:"resize_while_upgrading" values:"409,400,412,accept"`
	// DeleteFailingPool covers deleting a pool that is scaling and has a node in creation_error.
	DeleteFailingPool Verdict `json:"delete_failing_pool" values:"refuse,accept"`
	// PoolLimit is how many pools a Kapsule cluster holds.
	PoolLimit PoolLimit `json:"pool_limit" values:"150,none"`
	// ForcedUpgrade is whether Kapsule upgrades a cluster whose version is past its end of life.
	ForcedUpgrade Switch `json:"forced_upgrade" values:"on,off"`
	// ConvertedTags is whether a pool's tags stay once they are converted to labels and taints.
	ConvertedTags TagFate `json:"converted_tags" values:"keep,drop"`
	// ConvertedMarks is whether tags that start with kubepool- are converted like any other.
	ConvertedMarks Switch `json:"converted_marks" values:"on,off"`
	// GoneStatus is the answer about a missing load balancer, its address, backend or frontend, or a missing Instance address.
	GoneStatus GoneStatus `json:"gone_status" values:"404,403"`
	// IPAMAlpha is whether the old address list that kops 1.36 reads is still served.
	IPAMAlpha Switch `json:"ipam_v1alpha1" values:"on,off"`
	// ReadServerTypes covers listing server types and stock, for which a key may need InstancesReadOnly.
	ReadServerTypes Verdict `json:"read_server_types" values:"accept,refuse"`

	// ExoscaleBusy is what a change gets while the pool is still carrying out another.
	ExoscaleBusy Outcome `json:"exoscale_busy" values:"refuse,fail_operation,accept"`
	// ExoscaleOverQuota is what growth beyond a quota gets. Accepted, it leaves the pool in error.
	ExoscaleOverQuota Outcome `json:"exoscale_over_quota" values:"refuse,fail_operation,accept"`
	// ExoscaleEvictLast covers evicting a pool's last member.
	ExoscaleEvictLast Verdict `json:"exoscale_evict_last" values:"refuse,accept"`
	// ExoscaleBelowMinAvailable covers shrinking an instance pool below its min-available.
	ExoscaleBelowMinAvailable Verdict `json:"exoscale_below_min_available" values:"accept,refuse"`
	// ExoscaleEmptyClears is whether empty labels, taints, description or lists clear those of a node pool.
	ExoscaleEmptyClears Switch `json:"exoscale_empty_clears" values:"on,off"`
	// ExoscaleOperationWaits is whether an operation stays pending until the members are up or gone.
	ExoscaleOperationWaits Switch `json:"exoscale_operation_waits" values:"off,on"`
	// ExoscaleMemberLabels is which of its pool's labels an instance shows.
	ExoscaleMemberLabels Inheritance `json:"exoscale_member_labels" values:"none,at_creation,current"`
	// ExoscaleDefaultGroupRemovable is whether an update can take a cluster's default security group off a node pool.
	ExoscaleDefaultGroupRemovable Switch `json:"exoscale_default_group_removable" values:"on,off"`
	// ExoscaleEmptyUserData covers an update of an instance pool with empty user data, which the API's description forbids.
	ExoscaleEmptyUserData Verdict `json:"exoscale_empty_user_data" values:"refuse,accept"`
	// ExoscaleKeepsMaxPods is whether a node pool keeps its kubelet-max-pods through an update that leaves the field out.
	ExoscaleKeepsMaxPods Switch `json:"exoscale_keeps_max_pods" values:"on,off"`
	// ExoscaleStrictLabels is whether an instance pool's label values follow the rule of an undated page of the documentation.
	ExoscaleStrictLabels Switch `json:"exoscale_strict_labels" values:"off,on"`
	// ExoscalePinnedVersion is the version of Kubernetes that the new nodes of a node pool with a pinned template get.
	ExoscalePinnedVersion PinnedVersion `json:"exoscale_pinned_version" values:"template,cluster"`
	// RequestLimit is how Scaleway counts requests against its rate limit.
	RequestLimit RequestLimit `json:"request_limit" values:"each_product,unannounced,shared,off"`
}

// The types of the fields of Modes.
type (
	Bounds        string
	Verdict       string
	Timing        string
	Switch        string
	Victim        string
	Routes        string
	CPUUnit       string
	Shortage      string
	StockFailure  string
	RefusalStatus string
	TagMatch      string
	TypePrice     string
	PageSize      string
	FixedBounds   string
	ResizeAnswer  string
	PoolLimit     string
	TagFate       string
	GoneStatus    string
	Outcome       string
	Inheritance   string
	PinnedVersion string
	RequestLimit  string
)

// The values of the fields of Modes.
const (
	BoundsRefuse Bounds = "refuse"
	BoundsClamp  Bounds = "clamp"
	BoundsIgnore Bounds = "ignore"

	Accept Verdict = "accept"
	Refuse Verdict = "refuse"

	Immediate Timing = "immediate"
	Delayed   Timing = "delayed"

	On  Switch = "on"
	Off Switch = "off"

	VictimRandom Victim = "random"
	VictimNewest Victim = "newest"
	VictimOldest Victim = "oldest"

	RoutesForbidden Routes = "forbidden"
	RoutesAbsent    Routes = "absent"
	RoutesNew       Routes = "new"
	RoutesOld       Routes = "old"
	RoutesBoth      Routes = "both"

	Cores      CPUUnit = "cores"
	Millicores CPUUnit = "millicores"

	ShortageRefuse        Shortage = "refuse"
	ShortageWarning       Shortage = "warning"
	ShortageCreationError Shortage = "creation_error"
	ShortageEndless       Shortage = "endless"

	StockFailsAtCreate  StockFailure = "create"
	StockFailsAtPoweron StockFailure = "poweron"

	RefusalVary RefusalStatus = "vary"
	Refusal400  RefusalStatus = "400"
	Refusal409  RefusalStatus = "409"
	Refusal412  RefusalStatus = "412"

	TagsAnd TagMatch = "and"
	TagsOr  TagMatch = "or"

	PriceZero   TypePrice = "zero"
	PriceNull   TypePrice = "null"
	PriceListed TypePrice = "listed"

	PageSizeAny    PageSize = "any"
	PageSizeCap    PageSize = "cap"
	PageSizeRefuse PageSize = "refuse"

	FixedBoundsIgnore FixedBounds = "ignore"
	FixedBoundsRefuse FixedBounds = "refuse"
	FixedBoundsKeep   FixedBounds = "keep"

	Resize409    ResizeAnswer = "409"
	Resize400    ResizeAnswer = "400"
	Resize412    ResizeAnswer = "412"
	ResizeAccept ResizeAnswer = "accept"

	PoolLimit150  PoolLimit = "150"
	PoolLimitNone PoolLimit = "none"

	TagsKeep TagFate = "keep"
	TagsDrop TagFate = "drop"

	Gone404 GoneStatus = "404"
	Gone403 GoneStatus = "403"

	OutcomeRefuse        Outcome = "refuse"
	OutcomeFailOperation Outcome = "fail_operation"
	OutcomeAccept        Outcome = "accept"

	InheritNone       Inheritance = "none"
	InheritAtCreation Inheritance = "at_creation"
	InheritCurrent    Inheritance = "current"

	VersionOfTemplate PinnedVersion = "template"
	VersionOfCluster  PinnedVersion = "cluster"
)

// Mode names one field of Modes and its values, the default first.
type Mode struct {
	Name   string   `json:"name"`
	Values []string `json:"values"`
}

// AllModes lists every mode, in the order of the fields of Modes.
func AllModes() []Mode {
	var all []Mode
	for field := range reflect.TypeFor[Modes]().Fields() {
		all = append(all, Mode{Name: field.Tag.Get("json"), Values: strings.Split(field.Tag.Get("values"), ",")})
	}
	return all
}

// Set changes one mode by name.
func (m *Modes) Set(name, value string) error {
	var names []string
	for i, mode := range AllModes() {
		if mode.Name != name {
			names = append(names, mode.Name)
			continue
		}
		if !slices.Contains(mode.Values, value) {
			return fmt.Errorf("mode %s has no value %q: use one of %s", name, value, strings.Join(mode.Values, ", "))
		}
		reflect.ValueOf(m).Elem().Field(i).SetString(value)
		return nil
	}
	return fmt.Errorf("there is no mode %q: use one of %s", name, strings.Join(names, ", "))
}

// complete fills in the defaults and checks the other values.
func (m *Modes) complete() error {
	for i, mode := range AllModes() {
		value := reflect.ValueOf(m).Elem().Field(i).String()
		if value == "" {
			value = mode.Values[0]
		}
		if err := m.Set(mode.Name, value); err != nil {
			return err
		}
	}
	return nil
}

// Modes returns the modes in force.
func (c *Cloud) Modes() Modes {
	defer c.Lock()()
	return c.world.Modes
}

// UpdateModes lets change edit the modes. It panics on a value that does not exist.
func (c *Cloud) UpdateModes(change func(*Modes)) {
	defer c.Lock()()
	modes := c.world.Modes
	change(&modes)
	if err := modes.complete(); err != nil {
		panic(err)
	}
	c.world.Modes = modes
}

// SetMode changes one mode by name.
func (c *Cloud) SetMode(name, value string) error {
	defer c.Lock()()
	return c.world.Modes.Set(name, value)
}

// Victim picks which of n members, oldest first, a shrink removes.
func (w *World) Victim(n int) int {
	switch w.Modes.ShrinkVictim {
	case VictimNewest:
		return n - 1
	case VictimOldest:
		return 0
	default:
		return w.Rand.IntN(n)
	}
}

package drain

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/kubeapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/kubenodes"
	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/moves"
	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/workloads"
	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
	"github.com/kubepool/terraform-provider-kubepool/internal/rollout"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
)

// Plan is what a plan does to a pool's members.
type Plan struct {
	Goal scaling.Goal
	// Progress is nil unless a rollout is unfinished.
	Progress *scaling.Progress
	// Replaced and Removed are how many members get successors, and how many do not.
	Replaced, Removed int
	// EndsSoak is set if the members that a blue-green rollout has kept go. They have no pods.
	EndsSoak bool
	// Members is called only if Kubernetes is.
	Members func(context.Context) ([]scaling.Member, error)
	// Growing names the pools of the cluster that the same plan creates or grows. It is called only if pods would have no room.
	Growing func() []string
}

// Checks says how far a plan has looked at pods.
type Checks int

const (
	// Unseen pods could not be read, or did not have to be.
	Unseen Checks = iota
	// Checked pods were read, and the apply checks them too.
	Checked
	// Unchecked pods have nowhere to go, and the user has allowed that outage.
	Unchecked
)

// Outlook is what a plan has to say of pods.
type Outlook struct {
	Checks Checks
	// Moves names the workloads that move, in a sentence. It is empty if none does.
	Moves    string
	Warnings []problem.Problem
}

// Readings lets the plans of a cluster's pools share one snapshot, or one failure. The zero value is ready.
type Readings struct{ byServer sync.Map }

func (r *Readings) get(ctx context.Context, client *kubeapi.Client) (*kubeapi.Snapshot, error) {
	once, shared := r.byServer.LoadOrStore(client.Server(), sync.OnceValues(func() (*kubeapi.Snapshot, error) { return client.Read(ctx) }))
	snapshot, err := once.(func() (*kubeapi.Snapshot, error))()
	if _, isForbidden := errors.AsType[*kubeapi.ForbiddenError](err); shared && (isForbidden || kubeapi.IsRefused(err)) {
		return client.Read(ctx) // this pool may have another credential
	}
	return snapshot, err
}

// Forget must follow every operation that may have moved pods.
func (r *Readings) Forget() { r.byServer.Clear() }

// Preview returns what a plan will do to pods. It reads live, so it only ever warns: the apply checks again.
func Preview(ctx context.Context, cluster *kubenodes.Cluster, readings *Readings, plan Plan) Outlook {
	outlook, err := preview(ctx, cluster, readings, plan)
	summary := "The pods of " + cluster.What + " could not be checked"
	if forbidden, isForbidden := errors.AsType[*kubeapi.ForbiddenError](err); isForbidden {
		cluster.Warn(problem.Warnf("", summary, "The Kubernetes credential may not, in all namespaces:%s\n\n"+
			"An apply with this credential stops before it changes anything. Add these verbs to its ClusterRole.", listPermissions(forbidden.Missing)))
	} else if err != nil {
		cluster.Warn(problem.Warnf("", summary, "%v\n\nThe apply tries again, and removes no member unless it can drain it.", err))
	}
	outlook.Warnings = cluster.Warnings()
	return outlook
}

func preview(ctx context.Context, cluster *kubenodes.Cluster, readings *Readings, plan Plan) (outlook Outlook, err error) {
	if cluster.IsCloudOnly() {
		return Outlook{}, nil
	}
	var change workloads.Change
	if !plan.Goal.EndsPool() {
		change, err = cluster.NodeChange(ctx)
	}
	relabels, movesMembers := change.InPlace && change.AltersTraits(), plan.Replaced+plan.Removed > 0
	if err != nil || (!movesMembers && !plan.EndsSoak && !relabels && !change.AddsNoExecuteTaint()) {
		return Outlook{}, err
	}
	available, err := cluster.Available(ctx)
	if !available {
		if err == nil && (movesMembers || change.AddsNoExecuteTaint()) {
			outage := cluster.NoAccess(plan.Goal)
			if !cluster.AllowsOutage {
				outage.Detail += "\n\nThe apply will stop before it changes anything, if this concerns a running member."
			}
			warnOf(cluster, cluster.Refuse(outage))
		}
		return Outlook{}, err
	}
	v, members, err := viewForPlan(ctx, cluster, readings, plan)
	if err != nil {
		return Outlook{}, err
	}
	hold := findHold(cluster, v.holds, rollout.Observation{Members: members, Progress: plan.Progress}, plan.Goal)
	if hold != nil && (movesMembers || plan.EndsSoak || change.AddsNoExecuteTaint()) {
		hold.Detail += "\n\nUntil then, the apply stops before it changes anything."
		cluster.Warn(*hold)
	}
	v.Change = change
	outlook = Outlook{Checks: Checked}
	var prediction moves.Prediction
	var waived *problem.Problem
	switch {
	case v.Policy.IgnorePods && !plan.Goal.Policy.IgnorePods:
		outlook.Checks = Unchecked
	case movesMembers:
		prediction, waived = predict(v, members, plan.Progress)
		outlook.Moves = describeMoves(prediction)
	}
	findings := v.idlePatterns()
	if prediction.Stop != nil {
		plan.warnOfStop(cluster, v.Rules, prediction)
	} else {
		findings = append(v.findings(prediction, waived), findings...)
	}
	if relabels {
		findings = append(findings, v.relabelling(prediction.Stop == nil)...)
	}
	for _, finding := range findings {
		cluster.Warn(finding)
	}
	if change.AddsNoExecuteTaint() {
		plan.previewRetaint(cluster, v, members)
	}
	return outlook, nil
}

// warnOf adds a refusal, which may be nil, to the warnings.
func warnOf(cluster *kubenodes.Cluster, refusal error) {
	for _, found := range problem.From("", refusal) {
		cluster.Warn(found)
	}
}

func (plan Plan) warnOfStop(cluster *kubenodes.Cluster, rules moves.Rules, prediction moves.Prediction) {
	outcome := "The apply will stop before it evicts anything."
	if growing := plan.Growing(); len(growing) > 0 && !rules.Replaces {
		waits := "The apply first waits for " + strings.Join(growing, " and ") + ". "
		if prediction.LacksRoom && !cluster.AllowsOutage {
			cluster.Warn(problem.Warnf("", "The pods of "+cluster.What+" need the room that this plan adds",
				"%sIf the pods have no room then, it stops before it evicts anything.", waits))
			return
		}
		outcome = waits + "If this still holds then, it stops before it evicts anything."
	}
	warnOf(cluster, refuse(cluster, rules, *prediction.Stop, outcome))
}

// previewRetaint says what becomes of the pods that a new NoExecute taint would evict.
func (plan Plan) previewRetaint(cluster *kubenodes.Cluster, v *view, members []scaling.Member) {
	v.Cause, v.Unproven, v.Replaces = scaling.Retaint, false, false
	v.Stays = func(pod *workloads.Pod) bool { return !v.Change.ThrowsOut(pod) }
	plan.Goal.Cause = scaling.Retaint
	switch prediction, _ := predict(v, members, nil); {
	case prediction.Stop != nil:
		plan.warnOfStop(cluster, v.Rules, prediction)
	case len(prediction.Moved) > 0:
		cluster.Warn(problem.Warnf("", fmt.Sprintf("%s of %s will move to other pools", problem.Count(len(prediction.Moved), "pod"), v.What),
			"They do not tolerate its new NoExecute taint. The apply moves them at their workloads' pace before it sets the taint:%s",
			workloads.DescribePods(prediction.Moved)))
	}
}

func viewForPlan(ctx context.Context, cluster *kubenodes.Cluster, readings *Readings, plan Plan) (*view, []scaling.Member, error) {
	members, err := plan.Members(ctx)
	if err != nil {
		return nil, nil, err
	}
	if plan.Replaced > 0 && plan.Replaced >= scaling.Live(members) {
		// A plan can know that all members differ, and yet leave a part of the new machine for the apply to look up.
		for i := range members {
			members[i].Outdated = true
		}
	}
	rules, err := rulesFor(ctx, cluster, plan.Goal, rollout.Observation{Members: members, Progress: plan.Progress})
	if err != nil {
		return nil, nil, err
	}
	snapshot, err := readings.get(ctx, cluster.Client())
	if err != nil {
		return nil, nil, cluster.Explain(err)
	}
	v := newView(cluster, snapshot, members, plan.Goal, rules)
	autoscaled, err := readAutoscaled(ctx, cluster, plan.Goal)
	if err != nil {
		return nil, nil, err
	}
	outside{autoscaled: autoscaled}.addTo(v)
	v.History = &moves.History{}
	v.History.Observe(v.Situation)
	if slices.ContainsFunc(members, func(m scaling.Member) bool { return m.State == scaling.Ready }) {
		err = cluster.Verify(ctx, members, v.nodes)
	}
	return v, kubenodes.WithNodes(members, v.nodes, ""), err
}

func describeMoves(prediction moves.Prediction) string {
	const maxNamed = 8
	var names []string
	for _, pod := range prediction.Moved {
		if !pod.Bare() {
			names = append(names, pod.Namespace+"/"+pod.Workload.Name)
		}
	}
	pods := len(names)
	names = slices.Compact(slices.Sorted(slices.Values(names)))
	if prediction.Stop != nil || pods == 0 {
		return ""
	}
	text := fmt.Sprintf("%s of %s will move: %s", problem.Count(pods, "pod"), problem.Count(len(names), "workload"), strings.Join(names[:min(len(names), maxNamed)], ", "))
	if len(names) > maxNamed {
		text += fmt.Sprintf(" and %d more", len(names)-maxNamed)
	}
	return text + "."
}

// findings puts a prediction into warnings. waived is what the checks would stop for, were they on.
func (v *view) findings(prediction moves.Prediction, waived *problem.Problem) (found []problem.Problem) {
	if waived != nil {
		waived.Detail += "\n\nrollout.check_pods is false, so the apply will go on."
		found = append(found, *waived)
	}
	if prediction.Needed > 0 && !v.Policy.IgnorePods {
		found = append(found, problem.Warnf("", fmt.Sprintf("The rollout will grow %s to about %d members", v.What, prediction.Needed),
			"Its pods need that many new Nodes. The rollout adds them itself, within max_size."))
	}
	if pods := prediction.Down; len(pods) > 0 {
		advice := "Add a replica, or remove rollout.move_single_replicas so that a Deployment's new pod starts first."
		if v.Policy.MoveSingleReplicas {
			advice = "They cannot be moved first: that takes a Deployment that is not paused, and whose strategy, rules and volumes allow two pods at once."
		}
		found = append(found, problem.Warnf("", fmt.Sprintf("%s on %s will be briefly down", problem.Count(len(pods), "workload"), v.What),
			"Each loses its only ready pod before the replacement starts:%s\n\n%s", workloads.DescribePods(pods), advice))
	}
	if awaited := prediction.Awaited; len(awaited) > 0 {
		afterwards := "the apply fails. " + moves.ForceAdvice
		if v.Policy.OnBlockedDrain == scaling.ForceDrain {
			afterwards = "the member is removed anyway."
		}
		found = append(found, problem.Warnf("", fmt.Sprintf("The drain of %s will wait for %s", v.What, problem.Count(len(awaited), "pod")),
			"They cannot be evicted now:%s\n\nAfter %s (rollout.drain_timeout), %s", workloads.DescribeObstacles(awaited), v.Policy.DrainTimeout, afterwards))
	}
	if pods := prediction.Lost; len(pods) > 0 {
		found = append(found, problem.Warnf("", fmt.Sprintf("%s on %s will not come back", problem.Count(len(pods), "pod"), v.What),
			"They have no controller to create them again after their eviction:%s", workloads.DescribePods(pods)))
	}
	return found
}

// idlePatterns warns of the entries of ignore_workloads that can match nothing, like kubectl's "deployment/web".
func (v *view) idlePatterns() (found []problem.Problem) {
	for _, pattern := range v.Policy.IgnoreWorkloads {
		namespace, _, _ := strings.Cut(pattern, "/")
		if _, exists := v.Namespaces[namespace]; !exists && !strings.Contains(namespace, "*") {
			found = append(found, problem.Warnf("rollout.ignore_workloads", "A pattern of ignore_workloads matches nothing",
				"%q is read as namespace/name, and the cluster has no namespace %s.", pattern, namespace))
		}
	}
	return found
}

// relabelling warns of what new labels and taints do to the Nodes that stay. With strands unset, pods with no place have been named already.
func (v *view) relabelling(strands bool) (found []problem.Problem) {
	own := workloads.Names{}
	for _, node := range v.own {
		own[node.Name] = true
	}
	result := v.Relabel(own, v.Change)
	if pods := pick.Where(result.Evicted, (*workloads.Pod).BelongsToNode); len(pods) > 0 {
		found = append(found, problem.Warnf("", fmt.Sprintf("%s of %s will be evicted at once", problem.Count(len(pods), "pod"), v.What),
			"They belong to DaemonSets that do not tolerate its NoExecute taints. Kubernetes evicts them as soon as those reach the Nodes:%s\n\n"+
				"Add tolerations first, or use the effect NoSchedule, which leaves running pods alone.", workloads.DescribePods(pods)))
	}
	if stranded := result.Stranded; len(stranded) > 0 && strands {
		found = append(found, problem.Warnf("", fmt.Sprintf("%s of %s could not be scheduled again", problem.Count(len(stranded), "pod"), v.What),
			"With the new labels and taints, their replacements would have nowhere to run:%s", workloads.DescribeObstacles(stranded)))
	}
	return found
}

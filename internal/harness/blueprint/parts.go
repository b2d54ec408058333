package blueprint

// Reference returns the cluster that every change must get through with default settings. Its InOneZone lacks only web.
func Reference() Cluster {
	return Cluster{Nodes: 6, Zones: 3, Workloads: []Workload{
		Agent("network"),
		Agent("logs"),
		DNS("dns", 2),
		Ingress("ingress", 2),
		Web("web", 6, SpreadOverZones).WithBudget(1),
		Web("api", 4, SpreadOverNodes),
		Web("worker", 4),
		Quorum("db", 3),
		Operator("queue", 3),
		Single("admin"),
		SingleWithVolume("dashboard"),
		HalfBroken("legacy", 4),
		Batch("report", 1),
		FinishedBatch("backup"),
	}}
}

// Agent runs on every Node, and tolerates every taint.
func Agent(name string) Workload { return Workload{Name: name, Kind: DaemonSet, Millicores: 50} }

// DNS has a budget, and no two pods on a Node.
func DNS(name string, replicas int) Workload {
	return Workload{Name: name, Kind: Deployment, Replicas: replicas, Millicores: 100, Rules: []Rule{OnePerNode}}.WithBudget(1)
}

// Ingress is like DNS, and has a Service with local traffic.
func Ingress(name string, replicas int) Workload {
	w := DNS(name, replicas).Requesting(300)
	w.LocalTraffic = true
	return w
}

// Web is a Deployment with no budget.
func Web(name string, replicas int, rules ...Rule) Workload {
	return Workload{Name: name, Kind: Deployment, Replicas: replicas, Millicores: 500, Rules: rules}
}

// Quorum is a StatefulSet with no budget and no two pods on a Node. Its volumes are in each zone in turn.
func Quorum(name string, replicas int) Workload {
	return Workload{Name: name, Kind: StatefulSet, Replicas: replicas, Millicores: 700, Rules: []Rule{OnePerNode}, Volume: ZonalVolume}
}

// Operator is an operator's pods, with no budget.
func Operator(name string, replicas int) Workload {
	return Workload{Name: name, Kind: Operated, Replicas: replicas, Millicores: 400}
}

// Single is one replica that can have a second pod while it moves.
func Single(name string) Workload { return Web(name, 1).Requesting(200) }

// SingleWithVolume is one replica that cannot have two pods at once.
func SingleWithVolume(name string) Workload {
	w := Single(name)
	w.Volume = ZonalVolume
	w.Recreate = true
	return w
}

// HalfBroken is a Deployment whose update to a version that crashes has stalled half way.
func HalfBroken(name string, replicas int) Workload {
	w := Web(name, replicas).Requesting(200)
	w.Broken = replicas / 2
	return w
}

// Batch is a running Job that has retries to spare.
func Batch(name string, pods int) Workload {
	return Workload{Name: name, Kind: Job, Replicas: pods, Millicores: 400}
}

// FinishedBatch is a Job whose completed pod is still on its Node.
func FinishedBatch(name string) Workload {
	w := Batch(name, 1)
	w.Finished = true
	return w
}

// WithBudget returns the same workload with a budget that lets so many pods be down, which must be fewer than an operator has.
func (w Workload) WithBudget(down int) Workload {
	w.Budget = Budget{MaxUnavailable: down}
	// Kubernetes cannot tell how many pods the operator wants.
	if w.Kind == Operated {
		w.Budget = Budget{MinAvailable: w.Replicas - down}
	}
	return w
}

// Requesting returns the same workload with another CPU request.
func (w Workload) Requesting(millicores int) Workload {
	w.Millicores = millicores
	return w
}

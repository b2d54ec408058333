package kubeapi

// Verb is a permission that a drain can do without. Its text says what it is, and what is lost without it.
type Verb string

// The verbs that may be missing.
const (
	ListPods        Verb = "list pods in all namespaces: pods are not checked, and there is no health gate"
	ListBudgets     Verb = "list poddisruptionbudgets in all namespaces: a budget that never allows an eviction is only found by the drain"
	ListVolumes     Verb = "list persistentvolumes: the zones of volumes are not checked"
	ListAttachments Verb = "list volumeattachments: a machine may go before its volumes are fully detached"
	ListDaemonSets  Verb = "list daemonsets: a new Node waits only for the DaemonSet pods that it already has"
	GetWorkloads    Verb = "get deployments, statefulsets and replicasets: the health gate does not see a workload being scaled down"
	MoveDeployments Verb = "list and patch deployments: single replicas are evicted, and not moved"
	DeletePods      Verb = "delete pods: an unready pod that its budget will not let go stays until its machine is removed"
)

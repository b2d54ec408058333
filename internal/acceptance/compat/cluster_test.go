package compat_test

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest/poolkind"
	"github.com/kubepool/terraform-provider-kubepool/internal/harness/kubetest"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/kubelets"
)

var planes kubetest.ControlPlanes

func TestMain(m *testing.M) {
	defer planes.Stop()
	m.Run()
}

// Every stored cluster runs one Deployment, whose budget lets one pod be down.
const (
	shopName     = "shop"
	shopReplicas = 4
	shopCPU      = "500m"
)

// storedCluster is the content of nodes.json.
type storedCluster struct {
	// Namespace is the one that the Deployment had. Annotations may name it.
	Namespace string       `json:"namespace"`
	Nodes     []storedNode `json:"nodes"`
}

type storedNode struct {
	// Member is the ID of the machine, as cloud.json has it.
	Member      string            `json:"member"`
	Cordoned    bool              `json:"cordoned"`
	Annotations map[string]string `json:"annotations,omitempty"`
	Taints      []corev1.Taint    `json:"taints,omitempty"`
	// Labels leaves out those that the Node got from its cloud.
	Labels map[string]string `json:"labels,omitempty"`
	// Pods is how many pods of the Deployment the Node has, ready or not.
	Pods int `json:"pods"`
}

// bed is a workspace whose members are the Nodes of a real control plane.
// Unlike a poolkind.Bed, it lets the cloud be built before the kubelets join.
type bed struct {
	*acctest.Workspace
	clusterRollout
	t        *testing.T
	pool     poolkind.Cloud
	cluster  *kubetest.FullCluster
	kubelets *kubelets.Kubelets
	shop     *kubetest.Workload
}

func (r clusterRollout) newBed(t *testing.T, cluster *kubetest.FullCluster, w *acctest.Workspace) *bed {
	// Pods take real time, and faster polls would starve the control plane of CPU meanwhile.
	w.Setenv("KUBEPOOL_POLL_INTERVAL", "25ms")
	if !r.kind.IsKapsule() {
		w.Provider("kubernetes = { config_raw = %q }", cluster.Kubeconfig)
	}
	return &bed{Workspace: w, clusterRollout: r, t: t, pool: r.kind.Cloud(w), cluster: cluster}
}

func (b *bed) join() {
	b.kubelets = b.cluster.Join(b.Sim)
	if b.crashes {
		b.kubelets.AddBootRule(kubelets.BootRule{NodeType: b.kind.Type(newMachine)})
	}
}

// nodeNames gives the name of each member's Node, by the member's ID.
func (b *bed) nodeNames() map[string]string {
	names := map[string]string{}
	for _, item := range b.Inventory().Created() {
		if slices.Contains(b.pool.Members().IDs(), item.ID) {
			names[item.ID] = strings.ToLower(item.Name)
		}
	}
	return names
}

// readyPods is how many pods were ready when the rollout was stored.
func (b *bed) readyPods() int {
	if b.crashes {
		return shopReplicas - 1
	}
	return shopReplicas
}

// store has the released provider begin the rollout, and keeps what that leaves in the state, the cloud and the cluster.
func (r clusterRollout) store(t *testing.T, folder string) {
	if *release == "" {
		t.Fatalf("%s must come from a released provider; give its path with -release", folder)
	}
	cluster := planes.Lease(t)
	b := r.newBed(t, cluster, newRecording(t, folder))
	b.join()
	var nodes []byte
	requests := recordCloud(t, b.Workspace, func() string {
		b.Apply("-var=earlier=true")
		cluster.WaitForNodes(r.size)
		b.shop = cluster.AddDeployment(shopName, shopReplicas, shopCPU)
		b.shop.WaitForReady(shopReplicas)
		b.shop.AddBudget(1)
		r.begin(b)
		b.shop.WaitForReady(b.readyPods())
		b.kubelets.Sync()
		nodes = indented(t, b.snapshot())
		return read(t, b.Dir, "terraform.tfstate") + string(nodes)
	})
	b.Must(os.WriteFile(filepath.Join(folder, "nodes.json"), nodes, 0o644))
	save(t, b.Workspace, folder, requests)
}

func (b *bed) snapshot() storedCluster {
	pods := map[string]int{}
	for _, pod := range b.shop.Pods() {
		if pod.DeletionTimestamp == nil {
			pods[pod.Spec.NodeName]++
		}
	}
	stored, names := storedCluster{Namespace: b.cluster.Namespace}, b.nodeNames()
	for _, id := range b.pool.Members().IDs() {
		node := b.cluster.Node(names[id])
		if node == nil {
			b.t.Fatalf("member %s has no Node called %q", id, names[id])
		}
		maps.DeleteFunc(node.Labels, func(key, _ string) bool { return key != corev1.LabelNodeExcludeBalancers })
		stored.Nodes = append(stored.Nodes, storedNode{
			Member: id, Cordoned: node.Spec.Unschedulable, Annotations: node.Annotations, Taints: node.Spec.Taints,
			Labels: node.Labels, Pods: pods[node.Name],
		})
	}
	return stored
}

// restore gives a bed with the folder's state, cloud, Nodes and pods.
func (r clusterRollout) restore(t *testing.T, folder string) *bed {
	cluster := planes.Lease(t)
	w, toStored := restore(t, folder)
	w.Write("terraform.tfstate", read(t, folder, "state.json"))
	b := r.newBed(t, cluster, w)

	var stored storedCluster
	w.Must(json.Unmarshal([]byte(read(t, folder, "nodes.json")), &stored))
	names := map[string]string{}
	for id, name := range b.nodeNames() {
		names[toStored.apply(id)] = name
	}
	b.placePods(stored, names)
	b.join()
	cluster.WaitForNodes(len(stored.Nodes))
	for _, node := range stored.Nodes {
		cluster.EditNode(names[node.Member], func(live *corev1.Node) {
			live.Spec.Unschedulable, live.Spec.Taints = node.Cordoned, node.Taints
			maps.Copy(live.Labels, node.Labels)
			for key, value := range node.Annotations {
				metav1.SetMetaDataAnnotation(&live.ObjectMeta, key, strings.ReplaceAll(value, stored.Namespace, cluster.Namespace))
			}
		})
	}
	b.shop.WaitForReady(b.readyPods())
	b.shop.AddBudget(1)
	cluster.Mark()
	cluster.Intercept(renameInNodes(toStored))
	return b
}

// placePods binds the pods before any Node exists, so that the scheduler has no say.
func (b *bed) placePods(stored storedCluster, names map[string]string) {
	b.shop = b.cluster.AddDeployment(shopName, shopReplicas, shopCPU)
	var pods []corev1.Pod
	b.cluster.Eventually(func(context.Context) error {
		pods = b.shop.Pods()
		if len(pods) != shopReplicas {
			return fmt.Errorf("there are %d pods, want %d", len(pods), shopReplicas)
		}
		return nil
	})
	for _, node := range stored.Nodes {
		for _, pod := range pods[:node.Pods] {
			binding := &corev1.Binding{ObjectMeta: metav1.ObjectMeta{Name: pod.Name}, Target: corev1.ObjectReference{Kind: "Node", Name: names[node.Member]}}
			b.Must(b.cluster.Client.CoreV1().Pods(pod.Namespace).Bind(b.t.Context(), binding, metav1.CreateOptions{}))
		}
		pods = pods[node.Pods:]
	}
}

// renameInNodes gives the Nodes the provider IDs that go with the stored state.
// Those are UUIDs, which keep their length, so an answer in protobuf still decodes.
func renameInNodes(toStored renaming) kubetest.Interceptor {
	return func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.URL.Path != "/api/v1/nodes" && path.Dir(r.URL.Path) != "/api/v1/nodes" {
			next.ServeHTTP(w, r)
			return
		}
		r.Header.Set("Accept-Encoding", "identity")
		if r.URL.Query().Get("watch") == "true" {
			next.ServeHTTP(&renamedWatch{ResponseWriter: w, names: toStored}, r)
			return
		}
		answer := httptest.NewRecorder()
		next.ServeHTTP(answer, r)
		maps.Copy(w.Header(), answer.Header())
		w.WriteHeader(answer.Code)
		_, _ = w.Write([]byte(toStored.apply(answer.Body.String())))
	}
}

// renamedWatch passes a watch on frame by frame, so that no ID is cut in two. In protobuf, each frame follows its length.
type renamedWatch struct {
	http.ResponseWriter
	names   renaming
	pending []byte
}

func (w *renamedWatch) Write(data []byte) (int, error) {
	if !strings.Contains(w.Header().Get("Content-Type"), "protobuf;stream=watch") {
		return w.ResponseWriter.Write(data) // a refusal
	}
	const lengthBytes = 4
	w.pending = append(w.pending, data...)
	for len(w.pending) >= lengthBytes {
		end := lengthBytes + int(binary.BigEndian.Uint32(w.pending))
		if len(w.pending) < end {
			break
		}
		frame := w.names.apply(string(w.pending[:end]))
		w.pending = w.pending[end:]
		if _, err := w.ResponseWriter.Write([]byte(frame)); err != nil {
			return 0, err
		}
	}
	return len(data), nil
}

// Unwrap lets the proxy flush each frame.
func (w *renamedWatch) Unwrap() http.ResponseWriter { return w.ResponseWriter }

// marksOnNodes lists all that a rollout may have put on any Node.
func (b *bed) marksOnNodes() []string {
	var marks []string
	for _, node := range b.cluster.Nodes() {
		if node.Spec.Unschedulable {
			marks = append(marks, "a cordon")
		}
		if metav1.HasLabel(node.ObjectMeta, corev1.LabelNodeExcludeBalancers) {
			marks = append(marks, corev1.LabelNodeExcludeBalancers)
		}
		keys := slices.Collect(maps.Keys(node.Annotations))
		for _, taint := range node.Spec.Taints {
			keys = append(keys, taint.Key)
		}
		for _, key := range keys {
			if strings.Contains(key, "kubepool") || key == scaleDownDisabled {
				marks = append(marks, key)
			}
		}
	}
	slices.Sort(marks)
	return slices.Compact(marks)
}

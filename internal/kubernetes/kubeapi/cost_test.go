//go:build unix

package kubeapi_test

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path"
	goruntime "runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/kubeapi"
)

const (
	manyNodes, manyPods, replicasEach = 150, 5000, 5
	perPage                           = 250
)

// realisticPod takes about 8 KiB as protobuf. Every other workload has a spread and an anti-affinity.
func realisticPod(i int) corev1.Pod {
	app := fmt.Sprintf("app-%04d", i/replicasEach)
	labels := map[string]string{"pod-template-hash": "5d8f7c9b6d", "helm.sh/chart": app + "-1.2.3"}
	for _, key := range []string{"name", "instance", "component", "part-of", "version", "managed-by"} {
		labels["app.kubernetes.io/"+key] = app
	}
	size := corev1.ResourceList{"cpu": resource.MustParse("100m"), "memory": resource.MustParse("128Mi")}
	container := corev1.Container{
		Name: "app", Image: "registry.example.com/team/" + app + ":1.2.3", Resources: corev1.ResourceRequirements{Requests: size, Limits: size},
		Env:          slices.Repeat([]corev1.EnvVar{{Name: "SOME_SETTING_OF_THE_APP", Value: "https://service.namespace.svc:8443"}}, 12),
		VolumeMounts: slices.Repeat([]corev1.VolumeMount{{Name: "config", MountPath: "/var/run/config"}}, 3),
		Ports:        []corev1.ContainerPort{{Name: "http", ContainerPort: 8080}},
	}
	status := corev1.ContainerStatus{
		Name: "app", Image: container.Image, ImageID: strings.Repeat("a", 110), ContainerID: strings.Repeat("b", 77),
		State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: metav1.Now()}}, Resources: &container.Resources,
	}
	owned := metav1.ManagedFieldsEntry{FieldsV1: metav1.NewFieldsV1(`{` + strings.Repeat(`"f:someField":{},`, 140) + `".":{}}`)}
	ownedStatus := metav1.ManagedFieldsEntry{Subresource: "status", FieldsV1: owned.FieldsV1}
	secret := corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: app}}
	pod := corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: fmt.Sprintf("team-%02d", i/100), Name: fmt.Sprintf("%s-5d8f7c9b6d-%05d", app, i), Labels: labels,
			UID: "0f8fad5b-d9cb-469f-a165-70867728950e", ResourceVersion: "123456789", ManagedFields: []metav1.ManagedFieldsEntry{owned, ownedStatus},
			Annotations:     map[string]string{"checksum/config": strings.Repeat("c", 64), "prometheus.io/scrape": "true"},
			OwnerReferences: []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "ReplicaSet", Name: app + "-5d8f7c9b6d", Controller: new(true)}},
		},
		Spec: corev1.PodSpec{
			NodeName: fmt.Sprintf("node-%03d", i%manyNodes), NodeSelector: map[string]string{corev1.LabelOSStable: "linux"},
			Containers:  []corev1.Container{container, container},
			Volumes:     slices.Repeat([]corev1.Volume{{Name: "config", VolumeSource: secret}}, 3),
			Tolerations: slices.Repeat([]corev1.Toleration{{Key: corev1.TaintNodeNotReady, Operator: "Exists", TolerationSeconds: new(int64(300))}}, 2),
		},
		Status: corev1.PodStatus{
			Phase: corev1.PodRunning, ContainerStatuses: []corev1.ContainerStatus{status, status},
			Conditions: slices.Repeat([]corev1.PodCondition{{Type: corev1.PodReady, Status: "True", LastTransitionTime: metav1.Now()}}, 5),
		},
	}
	if (i/replicasEach)%2 == 0 {
		selector := &metav1.LabelSelector{MatchLabels: map[string]string{"app.kubernetes.io/name": app}}
		pod.Spec.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{
			{MaxSkew: 1, TopologyKey: corev1.LabelTopologyZone, WhenUnsatisfiable: corev1.DoNotSchedule, LabelSelector: selector},
		}
		pod.Spec.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{
			RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{{TopologyKey: corev1.LabelHostname, LabelSelector: selector}},
		}}
	}
	return pod
}

func realisticDeployment(i int) appsv1.Deployment {
	pod := realisticPod(i * replicasEach)
	pod.Name = pod.Labels["app.kubernetes.io/name"]
	return appsv1.Deployment{ObjectMeta: pod.ObjectMeta, Spec: appsv1.DeploymentSpec{Template: corev1.PodTemplateSpec{Spec: pod.Spec}}}
}

func realisticNode(i int) corev1.Node {
	node := corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprintf("node-%03d", i), Labels: map[string]string{}}}
	for label := range 20 {
		node.Labels[fmt.Sprint("example.com/label-", label)] = node.Name
	}
	node.Status.Images = slices.Repeat([]corev1.ContainerImage{{Names: []string{strings.Repeat("i", 110), strings.Repeat("t", 50)}}}, 50)
	return node
}

func encode(b *testing.B, object runtime.Object) []byte {
	kinds, _, err := scheme.Scheme.ObjectKinds(object)
	if err != nil {
		b.Fatal(err)
	}
	object.GetObjectKind().SetGroupVersionKind(kinds[0])
	var encoded bytes.Buffer
	if err := protobuf.NewSerializer(scheme.Scheme, scheme.Scheme).Encode(object, &encoded); err != nil {
		b.Fatal(err)
	}
	return encoded.Bytes()
}

func pagesOf[Item any](b *testing.B, count int, item func(int) Item, page func(metav1.ListMeta, []Item) runtime.Object) (pages [][]byte) {
	for first := 0; first < count; first += perPage {
		var items []Item
		for i := first; i < min(first+perPage, count); i++ {
			items = append(items, item(i))
		}
		meta := metav1.ListMeta{ResourceVersion: "1"}
		if first+perPage < count {
			meta.Continue = strconv.Itoa(len(pages) + 1)
		}
		pages = append(pages, encode(b, page(meta, items)))
	}
	return pages
}

// largeCluster serves pages that are encoded beforehand. What is sent to podEvents goes out on the watch of pods.
func largeCluster(b *testing.B, podEvents <-chan string) *kubeapi.Client {
	pages := map[string][][]byte{
		"pods": pagesOf(b, manyPods, realisticPod, func(meta metav1.ListMeta, items []corev1.Pod) runtime.Object {
			return &corev1.PodList{ListMeta: meta, Items: items}
		}),
		"nodes": pagesOf(b, manyNodes, realisticNode, func(meta metav1.ListMeta, items []corev1.Node) runtime.Object {
			return &corev1.NodeList{ListMeta: meta, Items: items}
		}),
		"deployments": pagesOf(b, manyPods/replicasEach, realisticDeployment, func(meta metav1.ListMeta, items []appsv1.Deployment) runtime.Object {
			return &appsv1.DeploymentList{ListMeta: meta, Items: items}
		}),
	}
	b.Logf("a pod takes %d bytes", len(pages["pods"][0])/perPage)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		resource := path.Base(r.URL.Path)
		w.Header().Set("Content-Type", runtime.ContentTypeJSON)
		switch {
		case isWatch(r) && resource == "pods":
			stream(w, r, podEvents)
		case isWatch(r):
			stream(w, r, nil)
		case pages[resource] == nil:
			fmt.Fprint(w, `{"metadata":{"resourceVersion":"1"}}`)
		default:
			page, _ := strconv.Atoi(r.URL.Query().Get("continue"))
			w.Header().Set("Content-Type", runtime.ContentTypeProtobuf)
			_, _ = w.Write(pages[resource][page])
		}
	}))
	b.Cleanup(server.Close)
	client, err := kubeapi.New(kubeapi.Config{Host: server.URL, Token: secret}, kubeapi.Options{WatchTerm: time.Hour})
	if err != nil {
		b.Fatal(err)
	}
	return client
}

func stream(w http.ResponseWriter, r *http.Request, events <-chan string) {
	for http.NewResponseController(w).Flush() == nil {
		select {
		case event := <-events:
			fmt.Fprint(w, event)
		case <-r.Context().Done():
			return
		}
	}
}

func cpuSeconds() float64 {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano()).Seconds()
}

func liveMiB() float64 {
	goruntime.GC()
	var memory goruntime.MemStats
	goruntime.ReadMemStats(&memory)
	return float64(memory.HeapAlloc) / (1 << 20)
}

// The CPU time includes that of the server, which only copies bytes. Its pages make the heap
// larger, so garbage is collected less often here than in the provider.
func BenchmarkReadOfALargeCluster(b *testing.B) {
	client := largeCluster(b, nil)
	memoryBefore, cpuBefore := liveMiB(), cpuSeconds()
	var snapshot *kubeapi.Snapshot
	for b.Loop() {
		var err error
		snapshot, err = client.Read(b.Context())
		if err != nil {
			b.Fatal(err)
		}
	}
	cpu := (cpuSeconds() - cpuBefore) / float64(b.N)
	retained := liveMiB() - memoryBefore
	b.ReportMetric(cpu, "cpu-s/op")
	b.ReportMetric(retained, "MiB-retained")
	if len(snapshot.Pods) != manyPods || cpu > 1.5 || retained > 25 {
		b.Errorf("%d pods took %.2f CPU seconds, and keep %.1f MiB", len(snapshot.Pods), cpu, retained)
	}
}

func BenchmarkSnapshotAfterAChange(b *testing.B) {
	events := make(chan string)
	mirror, err := largeCluster(b, events).Watch(b.Context())
	if err != nil {
		b.Fatal(err)
	}
	defer mirror.Close()
	for version := 2; b.Loop(); version++ {
		if _, err := mirror.Snapshot(); err != nil {
			b.Fatal(err)
		}
		events <- fmt.Sprintf(`{"type":"MODIFIED","object":{"kind":"Pod","apiVersion":"v1","metadata":{"name":"a","resourceVersion":"%d"}}}`, version)
		<-mirror.Changed()
	}
}

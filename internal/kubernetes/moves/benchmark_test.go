package moves_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/moves"
	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/workloads"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
)

// BenchmarkPredict replaces 50 of 150 Nodes under 4,400 pods, over half of them with a hard spread or anti-affinity.
func BenchmarkPredict(b *testing.B) {
	w := &world{random: rand.New(rand.NewPCG(1, 0)), now: time.Unix(1_800_000_000, 0)}
	r := &run{world: w, goal: scaling.Goal{Intent: scaling.Intent{Cause: scaling.Machine, Policy: scaling.DefaultPolicy()}, Size: scaling.Fixed(50)}}
	for i := range 150 {
		if added := w.addNode("a", i%3 == 0, 4000); added.old {
			r.addMember(added)
		}
	}
	for i := range 440 {
		a := &app{name: fmt.Sprint("app", i), kind: workloads.Deployment, replicas: 10, budget: 1, milliCPU: 50}
		switch i % 7 {
		case 0, 1:
			a.spread = corev1.LabelHostname
		case 2, 3:
			a.apart = corev1.LabelHostname
		}
		w.apps = append(w.apps, a)
		for range a.replicas {
			w.pods = append(w.pods, &pod{app: a, id: fmt.Sprint(len(w.pods)), node: w.nodes[len(w.pods)%150], ready: true})
		}
	}
	s, pool := r.look(scaling.Batch{})
	s.New = workloads.Names{}
	r.history.Proven, r.observed.Untried = false, true
	b.ReportAllocs()
	for b.Loop() {
		if prediction := moves.Predict(s, pool, r.observed); prediction.Stop != nil || len(prediction.Moved) < 1400 {
			b.Fatal(len(prediction.Moved), prediction.Stop)
		}
	}
}

package workloads_test

import (
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest/poolkind"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/kubelets"
)

// configureGPUs is Configure for a Kapsule pool whose nodes have one GPU each.
func configureGPUs(b *poolkind.Bed, c poolkind.Config) *acctest.Workspace {
	c.UsesKubernetes = true
	return b.Config(strings.Replace(b.Kind.Write(c), b.Kind.Type(c.Machine), "L4-1-24G", 1))
}

func newGPUPool(t *testing.T, size string) *pool {
	b, c := newBed(t, poolkind.Kapsule), poolkind.Config{Size: size}
	configureGPUs(b, c).Apply()
	p := &pool{Bed: b, t: t, original: c, old: b.Pool.Members()}
	b.Cluster.WaitForNodes(len(p.old))
	return p
}

func requestGPU(template *corev1.PodTemplateSpec) {
	template.Spec.Containers[0].Resources.Limits = corev1.ResourceList{"nvidia.com/gpu": resource.MustParse("1")}
}

func TestANewNodeIsWaitedForUntilItOffersItsGPU(t *testing.T) {
	p := newGPUPool(t, poolkind.Fixed(1))
	model := p.run("model", 1, "500m", func(spec *appsv1.DeploymentSpec) { requestGPU(&spec.Template) })
	p.Kubelets.Configure(func(s *kubelets.Settings) { s.GPUTime = 2 * time.Second })

	result := configureGPUs(p.Bed, p.original.Customize().Rolling(patient)).Apply()

	p.expectNoMention(result, "would have nowhere to run")
	p.expectNeverUnder(1, model)
	p.expectReplaced()
}

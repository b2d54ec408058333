// Package kops_test drives what a kops cluster has besides its instance groups through the real CLI.
package kops_test

import (
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/block"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/iam"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/lb"
)

const (
	api   = "kubepool_kops_api_load_balancer.api"
	etcd  = "kubepool_kops_etcd_volume.main"
	admin = "kubepool_kops_ssh_key.admin"

	// The fingerprint is ssh-keygen's.
	publicKey   = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAABAgMEBQYHCAkKCwwNDg8QERITFBUWFxgZGhscHR4f"
	fingerprint = "0f:a2:0a:d7:38:3e:65:45:08:6b:63:84:1c:ff:dc:ba"
	otherKey    = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAABAgMEBQYHCAkKCwwNDg8QERITFBUWFxgZGhscHR4g"

	otherProject = "99999999-9999-4999-8999-999999999999"
	gb           = 1_000_000_000
	unprotected  = "deletion_protection = false"

	clusterTag   = "noprefix=kops.k8s.io/cluster="
	groupTag     = "noprefix=kops.k8s.io/instance-group="
	etcdTag      = "noprefix=kops.k8s.io/etcd="
	controlPlane = "noprefix=kops.k8s.io/role=ControlPlane"
)

// resource writes a block, one argument a line. A default gives way to an argument of its name.
func resource(address string, arguments []string, defaults ...string) string {
	for _, fallback := range append(defaults, `cluster_name = "prod"`) {
		name, _, _ := strings.Cut(fallback, "=")
		if !slices.ContainsFunc(arguments, func(argument string) bool { return strings.HasPrefix(argument, name+"=") }) {
			arguments = append(slices.Clone(arguments), fallback)
		}
	}
	kind, label, _ := strings.Cut(address, ".")
	return fmt.Sprintf("resource %q %q {\n%s\n}\n", kind, label, strings.Join(arguments, "\n"))
}

func set(name, value string) string { return fmt.Sprintf("%s = %q", name, value) }

func balancer(arguments ...string) string { return resource(api, arguments) }

func volume(arguments ...string) string {
	return resource(etcd, arguments, `instance_group = "cp-1"`, `etcd_cluster = "main"`, `member = "etcd-1"`)
}

func key(arguments ...string) string { return resource(admin, arguments, set("public_key", publicKey)) }

func all() string { return balancer() + volume(unprotected) + key() }

type workspace struct {
	*acctest.Workspace
	t *testing.T
}

func start(t *testing.T, modes ...core.Modes) workspace {
	t.Parallel()
	return workspace{Workspace: acctest.New(t, modes...), t: t}
}

func (w workspace) addBalancer(spec lb.Spec) lb.Balancer {
	made, err := w.LB.AddBalancer(spec)
	w.Must(err)
	return made
}

func (w workspace) addKey(spec iam.SSHKey) iam.SSHKey {
	made, err := w.IAM.AddSSHKey(spec)
	w.Must(err)
	return made
}

// addLookAlikes fills the account with what a loose filter would take for cluster prod's.
func (w workspace) addLookAlikes() core.Items {
	unfinished := []string{"kubepool-owner=someone", "kubepool-creating=true"}
	for _, other := range []struct{ cluster, project string }{{"prod-2", ""}, {"prod", otherProject}} {
		tags := append([]string{clusterTag + other.cluster, controlPlane}, unfinished...)
		w.addBalancer(lb.Spec{Name: "api." + other.cluster, ProjectID: other.project, Tags: tags, Listeners: lb.KopsListeners("192.0.2.1")})
		w.LB.AddIP(lb.IP{ProjectID: other.project, Tags: tags})
		w.Block.AddVolume(block.Spec{Name: "etcd-1.etcd-main." + other.cluster, ProjectID: other.project, Tags: append(tags, etcdTag+"main")})
	}
	w.addKey(iam.SSHKey{Name: "kubernetes.prod-2-" + fingerprint, PublicKey: otherKey})
	w.addKey(iam.SSHKey{Name: "kubernetes.prod-" + fingerprint, PublicKey: publicKey, ProjectID: otherProject})
	w.addBalancer(lb.Spec{Name: "ingress", Tags: []string{clusterTag + "prod"}})
	w.Block.AddVolume(block.Spec{Name: "my-etcd-1.etcd-main.prod", Tags: []string{"kops.k8s.io/cluster-x=prod"}})
	return w.Inventory().Created()
}

// ours gives the balancer in state, as the cloud has it.
func (w workspace) ours() lb.Balancer {
	w.t.Helper()
	found, ok := w.LB.Balancer(w.uuid(api))
	if !ok {
		w.t.Fatalf("the balancer in state is not in the cloud: %+v", w.LB.Balancers())
	}
	return found
}

func (w workspace) ourVolume() block.Volume {
	w.t.Helper()
	found, ok := w.Block.Volume(w.uuid(etcd))
	if !ok {
		w.t.Fatalf("the volume in state is not in the cloud: %+v", w.Block.Volumes())
	}
	return found
}

func (w workspace) uuid(address string) string {
	w.t.Helper()
	id := w.State(address).Get("id")
	return id[strings.LastIndex(id, "/")+1:]
}

// listeners reads like "[lb-frontend-https:443>lb-backend-https:443[10.0.0.1]]", and shows a backend with no frontend too.
func listeners(b lb.Balancer) []string {
	var lines []string
	for _, backend := range b.Backends {
		line := fmt.Sprintf(">%s:%d%v", backend.Name, backend.Port, backend.Addresses)
		for _, frontend := range b.Frontends {
			if frontend.BackendID == backend.ID {
				line = fmt.Sprintf("%s:%d%s", frontend.Name, frontend.Port, line)
			}
		}
		lines = append(lines, line)
	}
	slices.Sort(lines)
	return lines
}

func withoutOwner(tags []string) []string {
	return slices.DeleteFunc(slices.Sorted(slices.Values(tags)), func(tag string) bool { return strings.HasPrefix(tag, "kubepool-owner=") })
}

// once runs act after the first request that matches.
func (w workspace) once(matches func(core.Call) bool, act func()) {
	var done atomic.Bool
	w.After(func(call core.Call) {
		if matches(call) && !done.Swap(true) {
			act()
		}
	})
}

// killAfter kills the provider once a request has taken effect, before it is answered.
func (w workspace) killAfter(method, path string) {
	w.Separate().AddFault(core.Fault{Method: method, Path: path, Times: 1, AfterEffect: true, Hang: true})
	w.once(func(call core.Call) bool { return call.Faulted && call.Matches(method, path) }, w.KillProvider)
}

// destroyAll checks that the cloud then holds exactly the others, unchanged.
func (w workspace) destroyAll(others ...core.Item) *acctest.Result {
	w.t.Helper()
	result := w.Destroy()
	w.expectOnly(others...)
	return result
}

func (w workspace) expectOnly(others ...core.Item) {
	w.t.Helper()
	equal(w.t, "the cloud's inventory", w.Inventory().Created(), others)
}

func equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	acctest.Equal(t, what, got, want)
}

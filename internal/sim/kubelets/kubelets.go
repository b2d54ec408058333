// Package kubelets joins a simulator's machines to a real Kubernetes control plane. It plays
// everything that runs beside one: the kubelets, the cloud controller manager, the volume driver and Kapsule's drain.
//
// It reads the simulator directly and not through its API, so it neither moves the
// simulated clock nor shows in the request log. Its own delays are in wall time, like the control plane's.
package kubelets

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	corelisters "k8s.io/client-go/listers/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/kubepool/terraform-provider-kubepool/internal/sim"
)

const (
	syncInterval = 25 * time.Millisecond
	// retryInterval follows a pass that failed, so that an API server that is down does not flood the log.
	retryInterval = time.Second
	// timeout bounds the first contact with the API server, and then each pass.
	timeout = time.Minute
)

// Kubelets keeps a cluster in step with a simulator. Its methods may be called from any goroutine.
type Kubelets struct {
	cloud   *sim.Sim
	client  kubernetes.Interface
	nodes   corelisters.NodeLister
	pods    corelisters.PodLister
	claims  corelisters.PersistentVolumeClaimLister
	volumes corelisters.PersistentVolumeLister
	gateway *iamGateway
	onError func(error)
	syncNow func()
	stop    func()

	// mu guards what follows, and is held for a whole pass.
	mu         sync.Mutex
	settings   Settings
	rules      []BootRule
	kubeconfig []byte
	report     Report
	// kubelets is keyed by provider ID.
	kubelets map[string]*kubelet
	// removedNodes names the Nodes whose machines are gone. The scheduler may still have been placing a pod on one.
	removedNodes map[string]bool
	failed       bool
}

// Join starts the kubelets, and has the simulator hand out the kubeconfig. Call it at most once for a simulator.
// onError hears of the requests that fail afterwards, all of which are tried again.
func Join(ctx context.Context, cloud *sim.Sim, kubeconfig []byte, onError func(error)) (*Kubelets, error) {
	client, err := connect(ctx, kubeconfig)
	if err != nil {
		return nil, err
	}
	factory := informers.NewSharedInformerFactory(client, 0)
	cached := factory.Core().V1()
	k := &Kubelets{
		cloud: cloud, client: client, onError: onError, settings: defaultSettings(), kubeconfig: kubeconfig,
		nodes: cached.Nodes().Lister(), pods: cached.Pods().Lister(),
		claims: cached.PersistentVolumeClaims().Lister(), volumes: cached.PersistentVolumes().Lister(),
		kubelets: map[string]*kubelet{}, removedNodes: map[string]bool{}, gateway: startIAMGateway(),
	}
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	k.syncNow = func() { k.sync(ctx) }
	k.stop = func() {
		cancel()
		running.Wait()
		factory.Shutdown()
		k.gateway.stop()
	}

	factory.Start(ctx.Done())
	starting, started := context.WithTimeout(ctx, timeout)
	defer started()
	for kind, synced := range factory.WaitForCacheSync(starting.Done()) {
		if !synced {
			k.stop()
			return nil, fmt.Errorf("the credential cannot list and watch %v", kind)
		}
	}
	k.configureCloud()
	k.routeControls()
	running.Go(func() { k.run(ctx) })
	return k, nil
}

func connect(ctx context.Context, kubeconfig []byte) (kubernetes.Interface, error) {
	config, err := clientcmd.RESTConfigFromKubeConfig(kubeconfig)
	if err != nil {
		return nil, err
	}
	config.QPS, config.WarningHandler = -1, rest.NoWarnings{}
	client, err := kubernetes.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	return client, client.CoreV1().RESTClient().Get().AbsPath("/version").Timeout(timeout).Do(ctx).Error()
}

// Stop ends the kubelets, and leaves their Nodes as they are.
func (k *Kubelets) Stop() { k.stop() }

// Sync brings the cluster up to date with the machines now, and not a moment later.
func (k *Kubelets) Sync() { k.syncNow() }

func (k *Kubelets) run(ctx context.Context) {
	for ctx.Err() == nil {
		pause := syncInterval
		if !k.sync(ctx) {
			pause = retryInterval
		}
		select {
		case <-ctx.Done():
		case <-time.After(pause):
		}
	}
}

// sync makes one pass over all machines, and reports whether it met no error.
func (k *Kubelets) sync(ctx context.Context) bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	k.failed = false

	k.syncNodes(ctx, k.machines())
	k.syncClaims(ctx)
	pods := k.podsByNode()
	for _, kubelet := range k.kubelets {
		k.check(k.syncVolumes(ctx, kubelet, pods[kubelet.name]))
		k.syncPods(ctx, kubelet, pods[kubelet.name])
		k.check(k.drain(ctx, kubelet))
	}
	for name := range k.removedNodes {
		for _, pod := range pods[name] {
			k.check(k.deletePod(ctx, pod))
		}
	}
	return !k.failed
}

// check reports an error, unless it only means that someone else changed the object first.
func (k *Kubelets) check(err error) {
	if err == nil || apierrors.IsConflict(err) || apierrors.IsNotFound(err) || errors.Is(err, context.Canceled) {
		return
	}
	k.failed = true
	k.onError(err)
}

func ignoreNotFound(err error) error {
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

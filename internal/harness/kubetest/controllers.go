package kubetest

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// The attach-detach controller is absent because the simulator attaches volumes.
var controllers = []string{
	"deployment-controller", "replicaset-controller", "daemonset-controller", "statefulset-controller", "job-controller",
	"disruption-controller", "garbage-collector-controller", "node-lifecycle-controller", "taint-eviction-controller",
	"pod-garbage-collector-controller", "persistentvolume-binder-controller", "ephemeral-volume-controller",
}

const schedulerConfig = `apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
clientConnection: {kubeconfig: kubeconfig, qps: 200, burst: 400}
leaderElection: {leaderElect: false}
podMaxBackoffSeconds: 1
`

func (s *Server) startControllers() error {
	kubeconfig, err := writeKubeconfig(s.config.Host, s.config.CAData, s.config.BearerToken)
	if err != nil {
		return err
	}
	for name, content := range map[string][]byte{"kubeconfig": kubeconfig, "scheduler.yaml": []byte(schedulerConfig)} {
		if err := os.WriteFile(filepath.Join(s.dir, name), content, 0o600); err != nil {
			return err
		}
	}
	// The scheduler can miss the event that makes a pod fit, such as the binding of its claim, and would then try again only after five minutes.
	const retrySoon = "--pod-max-in-unschedulable-pods-duration=1s"
	err = s.run([]string{"kube-scheduler", "--secure-port=0", "--config=scheduler.yaml", retrySoon}, []string{
		"kube-controller-manager", "--secure-port=0", "--kubeconfig=kubeconfig", "--leader-elect=false",
		"--kube-api-qps=200", "--kube-api-burst=400", "--node-monitor-period=1s", "--controllers=" + strings.Join(controllers, ","),
	})
	if err != nil {
		return err
	}
	return s.awaitControllers()
}

// awaitControllers waits until a Deployment has got a pod and the scheduler has judged it, since neither program has a port to ask.
func (s *Server) awaitControllers() error {
	const namespace = metav1.NamespaceSystem
	probe := newDeployment("probe", 1, "1m")
	if _, err := s.client.AppsV1().Deployments(namespace).Create(context.Background(), probe, metav1.CreateOptions{}); err != nil {
		return err
	}
	err := s.await(func(ctx context.Context) error {
		pods, err := s.client.CoreV1().Pods(namespace).List(ctx, metav1.ListOptions{})
		if err == nil && (len(pods.Items) == 0 || conditionOf(&pods.Items[0], corev1.PodScheduled).Status == "") {
			return errors.New("the controller manager or the scheduler has not acted yet")
		}
		return err
	})
	if err != nil {
		return err
	}
	return s.wipe()
}

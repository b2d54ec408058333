package drain

import (
	"errors"
	"net/http"

	"k8s.io/client-go/kubernetes"
	appsclient "k8s.io/client-go/kubernetes/typed/apps/v1"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	policyclient "k8s.io/client-go/kubernetes/typed/policy/v1"
	"k8s.io/client-go/rest"
)

// clientset has only the API groups that we and kubectl's pod filters use,
// which lets the linker drop the clients of all the others.
type clientset struct {
	kubernetes.Interface // Nil: it is here because kubectl asks for the whole interface.

	core   coreclient.CoreV1Interface
	apps   appsclient.AppsV1Interface
	policy policyclient.PolicyV1Interface
}

func newClientset(config *rest.Config, client *http.Client) (*clientset, error) {
	core, coreErr := coreclient.NewForConfigAndClient(config, client)
	apps, appsErr := appsclient.NewForConfigAndClient(config, client)
	policy, policyErr := policyclient.NewForConfigAndClient(config, client)
	return &clientset{core: core, apps: apps, policy: policy}, errors.Join(coreErr, appsErr, policyErr)
}

func (c *clientset) CoreV1() coreclient.CoreV1Interface       { return c.core }
func (c *clientset) AppsV1() appsclient.AppsV1Interface       { return c.apps }
func (c *clientset) PolicyV1() policyclient.PolicyV1Interface { return c.policy }

package workloads

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// Service is what the rules need of a Service.
type Service struct {
	Namespace, Name string
	Selector        labels.Selector
}

// LocalServiceOf reports false unless the Service selects pods, and its outside traffic stays on the Node that receives it.
func LocalServiceOf(service *corev1.Service) (Service, bool) {
	spec := &service.Spec
	external := spec.Type == corev1.ServiceTypeLoadBalancer || spec.Type == corev1.ServiceTypeNodePort
	if !external || spec.ExternalTrafficPolicy != corev1.ServiceExternalTrafficPolicyLocal || len(spec.Selector) == 0 {
		return Service{}, false
	}
	return Service{Namespace: service.Namespace, Name: service.Name, Selector: labels.SelectorFromValidatedSet(spec.Selector)}, true
}

package kubeapi

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"sync"

	appsv1 "k8s.io/api/apps/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/rest"
)

// The API groups that we use. client-go's typed clients would link all the others too.
const (
	coreAPI          = "/api/v1"
	appsAPI          = "/apis/apps/v1"
	authorizationAPI = "/apis/authorization.k8s.io/v1"
	autoscalingAPI   = "/apis/autoscaling/v1"
	batchAPI         = "/apis/batch/v1"
	policyAPI        = "/apis/policy/v1"
	storageAPI       = "/apis/storage.k8s.io/v1"
)

const (
	// pageSize bounds the memory that one answer takes.
	pageSize = 250
	// maxPages allows more than the 150,000 pods that Kubernetes supports.
	maxPages = 200_000 / pageSize
)

var codecs = sync.OnceValue(func() runtime.NegotiatedSerializer {
	scheme := runtime.NewScheme()
	groups := runtime.NewSchemeBuilder(
		corev1.AddToScheme, appsv1.AddToScheme, authorizationv1.AddToScheme, batchv1.AddToScheme, policyv1.AddToScheme, storagev1.AddToScheme,
		autoscalingv1.AddToScheme,
	)
	utilruntime.Must(groups.AddToScheme(scheme))
	return serializer.NewCodecFactory(scheme).WithoutConversion()
})

func newREST(config *rest.Config, client *http.Client) (*rest.RESTClient, error) {
	config.GroupVersion, config.NegotiatedSerializer = &corev1.SchemeGroupVersion, codecs()
	config.ContentType = runtime.ContentTypeJSON
	config.AcceptContentTypes = runtime.ContentTypeProtobuf + "," + runtime.ContentTypeJSON
	return rest.RESTClientForConfigAndClient(config, client)
}

// ErrUnreachable is wrapped by the error of a request that Kubernetes did not answer in time.
var ErrUnreachable = errors.New("the Kubernetes API server cannot be reached")

// do sends a request, within the client's patience. into may be nil.
func (c *Client) do(ctx context.Context, request *rest.Request, into runtime.Object) error {
	limited, cancel := c.withinPatience(ctx)
	defer cancel()
	result := request.Do(limited)
	err := result.Error()
	switch {
	case err == nil && into != nil:
		return result.Into(into)
	case err != nil && limited.Err() != nil && ctx.Err() == nil:
		// Only the cause's words are kept, so that no waiter takes it for its own timeout.
		return fmt.Errorf("%w within %s (%s)", ErrUnreachable, c.patience, err.Error())
	}
	return err
}

func (c *Client) withinPatience(ctx context.Context) (context.Context, context.CancelFunc) {
	if c.patience > 0 {
		return context.WithTimeout(ctx, c.patience)
	}
	return context.WithCancel(ctx)
}

// collection is a list route. An empty namespace means all. fields and labels are selectors.
type collection struct{ api, resource, namespace, fields, labels string }

func (c *Client) onCollection(from collection) *rest.Request {
	request := c.rest.Get().AbsPath(from.api).NamespaceIfScoped(from.namespace, from.namespace != "").Resource(from.resource)
	if from.fields != "" {
		request.Param("fieldSelector", from.fields)
	}
	if from.labels != "" {
		request.Param("labelSelector", from.labels)
	}
	return request
}

// pageOf is a pointer to a list type, such as *corev1.PodList.
type pageOf[List any] interface {
	*List
	runtime.Object
	metav1.ListInterface
}

// list reads a collection in pages, and keeps only what convert makes of each page.
func list[List any, Page pageOf[List], Item any](ctx context.Context, c *Client, from collection, convert func(Page) []Item) ([]Item, error) {
	var items []Item
	next := ""
	for range maxPages {
		request := c.onCollection(from).Param("limit", strconv.Itoa(pageSize))
		if next != "" {
			request.Param("continue", next)
		}
		page := Page(new(List))
		err := c.do(ctx, request, page)
		if apierrors.IsResourceExpired(err) && next != "" {
			items, next = nil, ""
			continue
		}
		if err != nil {
			return nil, fmt.Errorf("listing %s in Kubernetes: %w", from.resource, err)
		}
		items = append(items, convert(page)...)
		next = page.GetContinue()
		if next == "" {
			return items, nil
		}
	}
	return nil, fmt.Errorf("listing %s in Kubernetes: the list has not ended after %d pages", from.resource, maxPages)
}

func each[From, To any](items []From, convert func(*From) To) []To {
	converted := make([]To, len(items))
	for i := range items {
		converted[i] = convert(&items[i])
	}
	return converted
}

// isGone is true only for Kubernetes's own 404. One from a proxy in front of
// it says nothing about the object, and must not pass for a finished drain.
func isGone(err error) bool {
	return apierrors.IsNotFound(err) && !apierrors.IsUnexpectedServerError(err)
}

// IsRefused reports an answer that the credential is not valid, or lacks a verb.
func IsRefused(err error) bool { return apierrors.IsForbidden(err) || apierrors.IsUnauthorized(err) }

// IsForbidden reports an answer that the credential lacks a verb.
func IsForbidden(err error) bool { return apierrors.IsForbidden(err) }

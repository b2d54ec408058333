package kubetest

import (
	"context"
	"errors"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Allow is a rule for one resource, such as "nodes" or "pods/eviction". The core API group is "".
func Allow(group, resource string, verbs ...string) rbacv1.PolicyRule {
	return rbacv1.PolicyRule{APIGroups: []string{group}, Resources: []string{resource}, Verbs: verbs}
}

// KubeconfigWith returns a kubeconfig for the proxy whose token has only these rights, in all namespaces.
func (c *FullCluster) KubeconfigWith(rules ...rbacv1.PolicyRule) string {
	c.t.Helper()
	create := metav1.CreateOptions{}
	accounts := c.Client.CoreV1().ServiceAccounts(c.Namespace)
	account, err := accounts.Create(c.ctx, &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{GenerateName: c.Namespace + "-"}}, create)
	c.must(err)
	named := metav1.ObjectMeta{Name: account.Name}
	_, err = c.Client.RbacV1().ClusterRoles().Create(c.ctx, &rbacv1.ClusterRole{ObjectMeta: named, Rules: rules}, create)
	c.must(err)
	_, err = c.Client.RbacV1().ClusterRoleBindings().Create(c.ctx, &rbacv1.ClusterRoleBinding{
		ObjectMeta: named,
		RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: account.Name},
		Subjects:   []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: c.Namespace, Name: account.Name}},
	}, create)
	c.must(err)
	if len(rules) > 0 {
		c.awaitRight("system:serviceaccount:"+c.Namespace+":"+account.Name, rules[0])
	}
	token, err := accounts.CreateToken(c.ctx, account.Name, &authenticationv1.TokenRequest{}, create)
	c.must(err)
	kubeconfig, err := writeKubeconfig(c.Host, []byte(c.CACertificate), token.Status.Token)
	c.must(err)
	return string(kubeconfig)
}

// awaitRight waits for the API server's cache of roles.
func (c *FullCluster) awaitRight(user string, rule rbacv1.PolicyRule) {
	c.t.Helper()
	review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
		User:               user,
		ResourceAttributes: &authorizationv1.ResourceAttributes{Group: rule.APIGroups[0], Resource: rule.Resources[0], Verb: rule.Verbs[0]},
	}}
	c.Eventually(func(ctx context.Context) error {
		answer, err := c.Client.AuthorizationV1().SubjectAccessReviews().Create(ctx, review, metav1.CreateOptions{})
		if err == nil && !answer.Status.Allowed {
			return errors.New("the role has not taken effect")
		}
		return err
	})
}

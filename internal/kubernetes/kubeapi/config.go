package kubeapi

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"maps"
	"net"
	"net/url"
	"slices"
	"strings"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// Config says how to reach a cluster: through a kubeconfig, through Host and
// credentials, or both, in which case the single fields win. Nothing is taken
// from KUBECONFIG, the default kubeconfig or a pod's service account.
type Config struct {
	ConfigPath    string
	ConfigContext string
	ConfigRaw     string

	Host                 string
	Token                string
	ClusterCACertificate string
	ClientCertificate    string
	ClientKey            string
	Exec                 *Exec
}

// Exec is a credential plugin.
type Exec struct {
	APIVersion string
	Command    string
	Args       []string
	Env        map[string]string
}

// The values of ConfigError.Field, which are the names of the attributes.
const (
	FieldConfigPath           = "config_path"
	FieldConfigContext        = "config_context"
	FieldConfigRaw            = "config_raw"
	FieldHost                 = "host"
	FieldToken                = "token"
	FieldClusterCACertificate = "cluster_ca_certificate"
	FieldClientCertificate    = "client_certificate"
	FieldClientKey            = "client_key"
	FieldExec                 = "exec"
)

// ConfigError is a fault in one field of a Config. It wraps no cause, because
// the parsers' own errors quote their input.
type ConfigError struct {
	Field   string
	Problem string
}

func (e *ConfigError) Error() string { return e.Field + ": " + e.Problem }

func configError(field, format string, args ...any) error {
	return &ConfigError{Field: field, Problem: fmt.Sprintf(format, args...)}
}

// sourceError blames the kubeconfig, or the host when there is none.
func (c Config) sourceError(problem string) error {
	switch c = c.trimmed(); {
	case c.ConfigPath != "":
		return configError(FieldConfigPath, "the kubeconfig %s %s", c.ConfigPath, problem)
	case c.ConfigRaw != "":
		return configError(FieldConfigRaw, "the kubeconfig %s", problem)
	default:
		return configError(FieldHost, "the connection %s", problem)
	}
}

// trimmed drops the stray spaces and byte order marks that file() carries over.
func (c Config) trimmed() Config {
	for _, field := range []*string{
		&c.ConfigPath, &c.ConfigContext, &c.Host, &c.Token, &c.ClusterCACertificate, &c.ClientCertificate, &c.ClientKey,
	} {
		*field = strings.TrimSpace(strings.TrimPrefix(*field, "\ufeff"))
	}
	// Indentation means something in YAML, so only a blank kubeconfig is trimmed.
	if strings.TrimSpace(c.ConfigRaw) == "" {
		c.ConfigRaw = ""
	}
	return c
}

func (c Config) restConfig() (*rest.Config, error) {
	c = c.trimmed()
	cluster, user, err := c.fromKubeconfig()
	if err != nil {
		return nil, err
	}
	if err := c.overrideCluster(cluster); err != nil {
		return nil, err
	}
	if c.Token != "" || c.ClientCertificate != "" || c.ClientKey != "" || c.Exec != nil {
		if user, err = c.user(); err != nil {
			return nil, err
		}
	}
	if err := c.checkEntries(cluster, user); err != nil {
		return nil, err
	}
	if user.Exec != nil {
		// A provider has no terminal to prompt on.
		user.Exec.InteractiveMode = clientcmdapi.NeverExecInteractiveMode
	}

	const name = "kubepool"
	restConfig, err := clientcmd.NewNonInteractiveClientConfig(clientcmdapi.Config{
		Clusters:  map[string]*clientcmdapi.Cluster{name: cluster},
		AuthInfos: map[string]*clientcmdapi.AuthInfo{name: user},
		Contexts:  map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name}},
	}, name, &clientcmd.ConfigOverrides{}, nil).ClientConfig()
	if err != nil {
		return nil, c.sourceError("has an incomplete or contradictory cluster or user. Check it with kubectl")
	}
	return restConfig, nil
}

func (c Config) overrideCluster(cluster *clientcmdapi.Cluster) error {
	if c.Host != "" {
		cluster.Server = c.Host
		if !strings.Contains(c.Host, "://") {
			cluster.Server = "https://" + c.Host
		}
		if !isServerURL(cluster.Server) {
			return configError(FieldHost, "must be the API server's address, such as https://api.example.com:6443, with no user name or query")
		}
	}
	if c.ClusterCACertificate != "" {
		if !isCertificate(c.ClusterCACertificate) {
			return configError(FieldClusterCACertificate, notCertificate)
		}
		cluster.CertificateAuthorityData = []byte(c.ClusterCACertificate)
		cluster.CertificateAuthority, cluster.InsecureSkipTLSVerify = "", false
	}
	return nil
}

// isServerURL allows plain HTTP only on loopback, where `kubectl proxy` listens.
func isServerURL(server string) bool {
	u, err := url.Parse(server)
	if err != nil || u.Hostname() == "" || u.User != nil || u.RawQuery != "" {
		return false
	}
	loopback := u.Hostname() == "localhost" || net.ParseIP(u.Hostname()).IsLoopback()
	return u.Scheme == "https" || u.Scheme == "http" && loopback
}

const notCertificate = "is not a PEM certificate. Read a file with file(), and decode base64 with base64decode()"

func isCertificate(text string) bool {
	return x509.NewCertPool().AppendCertsFromPEM([]byte(text))
}

// user builds the credentials from the single fields. They replace the
// kubeconfig's as a whole, so that two identities are never mixed.
func (c Config) user() (*clientcmdapi.AuthInfo, error) {
	switch {
	case strings.ContainsFunc(c.Token, func(r rune) bool { return r <= ' ' || r > '~' }):
		return nil, configError(FieldToken, `must be the token alone, with no "Bearer", spaces or line breaks`)
	case c.Exec != nil && (c.Token != "" || c.ClientCertificate != ""):
		return nil, configError(FieldExec, "would never run beside token or client_certificate. Set only one of them")
	case c.ClientCertificate == "" && c.ClientKey != "":
		return nil, configError(FieldClientCertificate, "is required with client_key")
	case c.ClientCertificate != "" && c.ClientKey == "":
		return nil, configError(FieldClientKey, "is required with client_certificate")
	}

	user := &clientcmdapi.AuthInfo{Token: c.Token}
	if c.ClientCertificate != "" {
		if !isCertificate(c.ClientCertificate) {
			return nil, configError(FieldClientCertificate, notCertificate)
		}
		user.ClientCertificateData, user.ClientKeyData = []byte(c.ClientCertificate), []byte(c.ClientKey)
		if _, err := tls.X509KeyPair(user.ClientCertificateData, user.ClientKeyData); err != nil {
			return nil, configError(FieldClientKey, "is not the unencrypted PEM private key of client_certificate")
		}
	}
	var err error
	if c.Exec != nil {
		user.Exec, err = c.Exec.plugin()
	}
	return user, err
}

func (e Exec) plugin() (*clientcmdapi.ExecConfig, error) {
	const version = "client.authentication.k8s.io/v1"
	plugin := &clientcmdapi.ExecConfig{APIVersion: strings.TrimSpace(e.APIVersion), Command: strings.TrimSpace(e.Command), Args: e.Args}
	if plugin.Command == "" {
		return nil, configError(FieldExec, "needs a command")
	}
	if plugin.APIVersion != version && plugin.APIVersion != version+"beta1" {
		return nil, configError(FieldExec, "api_version must be %q or %q", version, version+"beta1")
	}
	for _, name := range slices.Sorted(maps.Keys(e.Env)) {
		if name == "" {
			return nil, configError(FieldExec, "env has a variable with no name")
		}
		plugin.Env = append(plugin.Env, clientcmdapi.ExecEnvVar{Name: name, Value: e.Env[name]})
	}
	return plugin, nil
}

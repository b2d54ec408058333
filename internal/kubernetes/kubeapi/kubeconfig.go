package kubeapi

import (
	"bytes"
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/kubepool/terraform-provider-kubepool/internal/textfile"
)

// A path longer than maxPathBytes that names no file is taken for a kubeconfig in base64.
const maxPathBytes = 255

var yamlLine = regexp.MustCompile(`yaml: (line \d+):`)

// fromKubeconfig returns the entries of the chosen context, or empty ones when there is no kubeconfig.
func (c Config) fromKubeconfig() (*clientcmdapi.Cluster, *clientcmdapi.AuthInfo, error) {
	text, folder := textfile.Normalize([]byte(c.ConfigRaw)), "."
	switch {
	case c.ConfigPath != "" && c.ConfigRaw != "":
		return nil, nil, configError(FieldConfigRaw, "cannot be combined with config_path. Set only one of them")
	case c.ConfigPath != "":
		var err error
		if text, folder, err = c.readKubeconfig(); err != nil {
			return nil, nil, err
		}
	case c.ConfigRaw != "":
	case c.ConfigContext != "":
		return nil, nil, configError(FieldConfigContext, "needs a kubeconfig. Set config_path or config_raw")
	case c.Host == "":
		return nil, nil, configError(FieldHost, "is required unless config_path or config_raw is set")
	default:
		return &clientcmdapi.Cluster{}, &clientcmdapi.AuthInfo{}, nil
	}

	kubeconfig, err := c.parseKubeconfig(text)
	if err != nil {
		return nil, nil, err
	}
	chosen := kubeconfig.Contexts[cmp.Or(c.ConfigContext, kubeconfig.CurrentContext)]
	switch {
	case chosen == nil && c.ConfigContext != "":
		return nil, nil, configError(FieldConfigContext, "is not a context of the kubeconfig. List them with `kubectl config get-contexts`")
	case chosen == nil:
		return nil, nil, c.sourceError("has no valid current-context. Set config_context")
	}
	cluster, user := kubeconfig.Clusters[chosen.Cluster], kubeconfig.AuthInfos[chosen.AuthInfo]
	if chosen.AuthInfo == "" {
		user = &clientcmdapi.AuthInfo{}
	}
	if cluster == nil || user == nil {
		return nil, nil, c.sourceError("lacks the cluster or the user that its context names")
	}
	files := append(clientcmd.GetClusterFileReferences(cluster), clientcmd.GetAuthInfoFileReferences(user)...)
	if err := clientcmd.ResolvePaths(files, folder); err != nil {
		return nil, nil, c.sourceError("names a file that cannot be located")
	}
	return cluster, user, nil
}

// readKubeconfig also returns the folder that the file's relative paths start from.
func (c Config) readKubeconfig() (text []byte, folder string, err error) {
	path := c.ConfigPath
	// Errors name the path, so contents given by mistake have to stop here.
	if (strings.ContainsAny(path, "\n{") || len(path) > maxPathBytes) && !exists(path) {
		return nil, "", configError(FieldConfigPath, "does not look like a path. Pass a kubeconfig's contents in config_raw")
	}
	if len(filepath.SplitList(path)) > 1 && !exists(path) {
		return nil, "", configError(FieldConfigPath, "names several files, as KUBECONFIG may, but only one file is read. Give the one that holds the cluster")
	}
	if path, err = textfile.ExpandHome(path); err != nil {
		return nil, "", c.sourceError("starts with ~, but there is no home folder. Give the full path")
	}
	if path, err = filepath.Abs(path); err == nil {
		text, err = textfile.Read(path)
	}
	if err != nil {
		return nil, "", c.sourceError("cannot be read: " + fileProblem(err))
	}
	return text, filepath.Dir(path), nil
}

func (c Config) parseKubeconfig(text []byte) (*clientcmdapi.Config, error) {
	var err error
	// Leading space is either the indentation of the whole text or a stray.
	for _, candidate := range [][]byte{text, bytes.TrimSpace(text)} {
		kubeconfig, loadErr := clientcmd.Load(candidate)
		if loadErr == nil && len(kubeconfig.Contexts) > 0 {
			return kubeconfig, nil
		}
		err = cmp.Or(err, loadErr)
	}
	if err == nil {
		return nil, c.sourceError("has no contexts")
	}
	if match := yamlLine.FindStringSubmatch(err.Error()); match != nil {
		return nil, c.sourceError("is not valid YAML near " + match[1])
	}
	return nil, c.sourceError("is not in kubeconfig format. It must be YAML or JSON of kind Config, with base64 only in its -data fields")
}

// checkEntries explains the common faults that client-go would report by quoting the kubeconfig.
func (c Config) checkEntries(cluster *clientcmdapi.Cluster, user *clientcmdapi.AuthInfo) error {
	if !isServerURL(cluster.Server) {
		return c.sourceError("has no server of the form https://host:port")
	}
	if user.AuthProvider != nil {
		return c.sourceError("uses auth-provider, which is not supported. Use an exec plugin, a token or a client certificate")
	}
	for _, file := range []struct{ key, path string }{
		{"certificate-authority", cluster.CertificateAuthority},
		{"client-certificate", user.ClientCertificate},
		{"client-key", user.ClientKey},
		{"tokenFile", user.TokenFile},
	} {
		if _, err := os.Stat(file.path); file.path != "" && err != nil {
			return c.sourceError("names a " + file.key + " that cannot be read: " + fileProblem(err))
		}
	}
	return nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// fileProblem is the cause of a file error without its path.
func fileProblem(err error) string {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return err.Error()
}

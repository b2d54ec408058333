package kubelets

import (
	"slices"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// ReadKubeconfig returns a file's current context as a kubeconfig that refers to no other file, as the clouds' own do.
func ReadKubeconfig(path string) ([]byte, error) {
	config, err := clientcmd.LoadFromFile(path)
	if err != nil {
		return nil, err
	}
	if err := clientcmdapi.MinifyConfig(config); err != nil {
		return nil, err
	}
	if err := clientcmdapi.FlattenConfig(config); err != nil {
		return nil, err
	}
	return clientcmd.Write(*config)
}

// ServeKubeconfig has the clouds hand out another kubeconfig, such as a proxy's. The kubelets keep their own.
func (k *Kubelets) ServeKubeconfig(kubeconfig []byte) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.kubeconfig = slices.Clone(kubeconfig)
	k.configureCloud()
}

package kubeapi_test

import (
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"k8s.io/client-go/util/cert"

	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/kubeapi"
)

const execVersion = "client.authentication.k8s.io/v1"

func kubeconfig(server, ca string) string {
	return fmt.Sprintf(`apiVersion: v1
kind: Config
current-context: admin
contexts:
- {name: admin, context: {cluster: main, user: admin}}
- {name: guest, context: {cluster: main, user: guest}}
clusters:
- name: main
  cluster:
    server: %s
    certificate-authority-data: %s
users:
- name: guest
  user: {token: guest}
- name: admin
  user:
    token: %s
`, server, base64.StdEncoding.EncodeToString([]byte(ca)), secret)
}

func save(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "kubeconfig.yaml")
	must(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func newKeyPair(t *testing.T) (certificate, key string) {
	certificatePEM, keyPEM, err := cert.GenerateSelfSignedCertKey("client", nil, nil)
	must(t, err)
	return string(certificatePEM), string(keyPEM)
}

// guardedStub lists Nodes only for our user agent with the secret token.
func guardedStub(t *testing.T) kubeapi.Config {
	return stub(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+secret || r.UserAgent() != "kubepool-test" {
			http.Error(w, "not you", http.StatusForbidden)
			return
		}
		answerNodes(w, "")
	})
}

func TestKubeconfigAsPeopleSaveIt(t *testing.T) {
	server := guardedStub(t)
	plain := kubeconfig(server.Host, server.ClusterCACertificate)
	crlf := strings.ReplaceAll(plain, "\n", "\r\n")
	utf16 := func(order unicode.Endianness) string {
		text, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(crlf)
		must(t, err)
		return text
	}
	for name, text := range map[string]string{
		"plain": plain, "CRLF": crlf, "UTF-8 BOM": "\ufeff" + crlf,
		"UTF-16LE": utf16(unicode.LittleEndian), "UTF-16BE": utf16(unicode.BigEndian),
		"trailing spaces": strings.ReplaceAll(plain, "\n", "  \n"),
		"stray spaces":    "\n  " + plain + "\t\n ",
		"indented":        "  " + strings.ReplaceAll(plain, "\n", "\n  "),
	} {
		t.Run(name, func(t *testing.T) {
			must(t, listNodes(t, kubeapi.Config{ConfigPath: save(t, text) + " "}))
			must(t, listNodes(t, kubeapi.Config{ConfigRaw: text}))
		})
	}
}

func TestPathsFromHomeAndFromTheKubeconfig(t *testing.T) {
	server := guardedStub(t)
	home := filepath.Dir(save(t, strings.Replace(kubeconfig(server.Host, ""), "-data: ", ": ca.pem", 1)))
	must(t, os.WriteFile(filepath.Join(home, "ca.pem"), []byte(server.ClusterCACertificate), 0o600))
	t.Setenv("HOME", home)
	must(t, listNodes(t, kubeapi.Config{ConfigPath: "~/kubeconfig.yaml"}))
}

func TestContextAndSingleFieldsWin(t *testing.T) {
	server := guardedStub(t)
	raw := kubeconfig(server.Host, server.ClusterCACertificate)
	wantError(t, listNodes(t, kubeapi.Config{ConfigRaw: raw, ConfigContext: "guest"}), "not you")
	must(t, listNodes(t, kubeapi.Config{ConfigRaw: raw, ConfigContext: "guest", Token: secret + "\r\n"}))

	other := stub(t, func(http.ResponseWriter, *http.Request) { t.Error("the kubeconfig's server was used") })
	must(t, listNodes(t, kubeapi.Config{
		ConfigRaw: kubeconfig(other.Host, ""), Host: strings.TrimPrefix(server.Host, "https://"), ClusterCACertificate: server.ClusterCACertificate,
	}))
}

func TestClientCertificate(t *testing.T) {
	config := stub(t, func(w http.ResponseWriter, _ *http.Request) { answerNodes(w, "") },
		func(server *httptest.Server) { server.TLS = &tls.Config{ClientAuth: tls.RequireAnyClientCert} })
	config.Token = ""
	wantError(t, listNodes(t, config), "certificate required")
	config.ClientCertificate, config.ClientKey = newKeyPair(t)
	must(t, listNodes(t, config))
}

func TestExecPlugin(t *testing.T) {
	printing := func(output string) kubeapi.Config {
		config := guardedStub(t)
		config.Token = ""
		config.Exec = &kubeapi.Exec{APIVersion: execVersion, Command: "sh", Args: []string{"-c", `echo "$OUTPUT"`}, Env: map[string]string{"OUTPUT": output}}
		return config
	}
	must(t, listNodes(t, printing(fmt.Sprintf(`{"apiVersion":%q,"kind":"ExecCredential","status":{"token":%q}}`, execVersion, secret))))
	wantError(t, listNodes(t, printing(`{"kind":"`+secret+`"}`)), "did not print an ExecCredential")
}

func TestNewNeitherCallsNorGuesses(t *testing.T) {
	server := stub(t, func(http.ResponseWriter, *http.Request) { t.Error("New made a request") })
	connect(t, server)
	t.Setenv("KUBECONFIG", save(t, kubeconfig(server.Host, server.ClusterCACertificate)))
	t.Setenv("KUBERNETES_MASTER", server.Host)
	_, err := kubeapi.New(kubeapi.Config{}, kubeapi.Options{})
	wantError(t, err, "host: is required")
}

func TestBadConfigNamesItsFieldAndNoSecret(t *testing.T) {
	const host = "https://127.0.0.1:6443"
	certificate, key := newKeyPair(t)
	good := kubeconfig(host, certificate)
	edited := func(old, text string) kubeapi.Config {
		return kubeapi.Config{ConfigRaw: strings.Replace(good, old, text, 1)}
	}
	missing, broken := filepath.Join(t.TempDir(), "missing"), save(t, good+"\t"+secret)

	for _, test := range []struct {
		config         kubeapi.Config
		field, problem string
	}{
		{kubeapi.Config{ConfigPath: missing}, "config_path", missing + " cannot be read: no such file"},
		{kubeapi.Config{ConfigPath: t.TempDir()}, "config_path", "is a directory"},
		{kubeapi.Config{ConfigPath: broken}, "config_path", broken + " is not valid YAML near line"},
		{kubeapi.Config{ConfigPath: save(t, "")}, "config_path", "has no contexts"},
		{kubeapi.Config{ConfigPath: good}, "config_path", "config_raw"},
		{kubeapi.Config{ConfigPath: base64.StdEncoding.EncodeToString([]byte(good))}, "config_path", "config_raw"},
		{kubeapi.Config{ConfigPath: broken, ConfigRaw: good}, "config_raw", "only one"},
		{kubeapi.Config{ConfigRaw: secret}, "config_raw", "not in kubeconfig format"},
		{edited("token: ", "token: *"), "config_raw", "not in kubeconfig format"},
		{edited("name: guest\n", "name: admin\n"), "config_raw", "not in kubeconfig format"},
		{edited("current-context: admin", ""), "config_raw", "Set config_context"},
		{edited("user: admin", "user: "+secret), "config_raw", "lacks the cluster or the user"},
		{edited("https://", "https://admin:"+secret+"@"), "config_raw", "has no server"},
		{edited("    token: ", "    tokenFile: "), "config_raw", "tokenFile that cannot be read"},
		{edited("    token: ", "    auth-provider:\n      name: "), "config_raw", "auth-provider"},
		{edited("    server: ", "    proxy-url: "+secret+"\n    server: "), "config_raw", "incomplete or contradictory"},
		{kubeapi.Config{ConfigRaw: kubeconfig(host, secret)}, "config_raw", "cannot be used"},
		{kubeapi.Config{ConfigRaw: good, ConfigContext: "other"}, "config_context", "is not a context"},
		{kubeapi.Config{Host: host, ConfigContext: "admin"}, "config_context", "needs a kubeconfig"},
		{kubeapi.Config{Token: secret}, "host", "is required"},
		{kubeapi.Config{Host: "https://admin:" + secret + "@127.0.0.1"}, "host", "no user name"},
		{kubeapi.Config{Host: "http://api.invalid"}, "host", "https://"},
		{kubeapi.Config{Host: host, Token: "Bearer " + secret}, "token", "token alone"},
		{kubeapi.Config{Host: host, ClusterCACertificate: secret}, "cluster_ca_certificate", "base64decode"},
		{kubeapi.Config{Host: host, ClientKey: key}, "client_certificate", "is required"},
		{kubeapi.Config{Host: host, ClientCertificate: secret, ClientKey: key}, "client_certificate", "not a PEM"},
		{kubeapi.Config{Host: host, ClientCertificate: certificate}, "client_key", "is required"},
		{kubeapi.Config{Host: host, ClientCertificate: certificate, ClientKey: secret}, "client_key", "private key"},
		{kubeapi.Config{Host: host, Exec: &kubeapi.Exec{APIVersion: execVersion}}, "exec", "needs a command"},
		{kubeapi.Config{Host: host, Exec: &kubeapi.Exec{APIVersion: "v1", Command: "true"}}, "exec", execVersion},
		{kubeapi.Config{Host: host, Token: secret, Exec: &kubeapi.Exec{APIVersion: execVersion, Command: "true"}}, "exec", "only one"},
	} {
		_, err := kubeapi.New(test.config, kubeapi.Options{})
		wantError(t, err, test.problem)
		wantNoSecret(t, err.Error())
		if configErr, ok := errors.AsType[*kubeapi.ConfigError](err); !ok || configErr.Field != test.field {
			t.Errorf("got %#v, want a ConfigError at %s", err, test.field)
		}
	}
}

package iam

import (
	"cmp"
	"crypto/ecdsa"
	"crypto/rsa"
	"encoding/base64"
	"fmt"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/wire"
)

// SSHKey is a login key of a project.
type SSHKey struct {
	ID             string    `json:"id"`
	Name           string    `json:"name"`
	PublicKey      string    `json:"public_key"`
	Fingerprint    string    `json:"fingerprint"`
	CreatedAt      time.Time `json:"created_at"`
	UpdatedAt      time.Time `json:"updated_at"`
	OrganizationID string    `json:"organization_id"`
	ProjectID      string    `json:"project_id"`
	Disabled       bool      `json:"disabled"`
}

// SSHKeys lists copies of the keys, oldest first.
func (a *API) SSHKeys() []SSHKey {
	defer a.cloud.Lock()()
	return wire.Map(a.keys.All(), func(k *SSHKey) SSHKey { return *k })
}

// AddSSHKey creates a key as another tool would have, from the Name, PublicKey and ProjectID of spec.
func (a *API) AddSSHKey(spec SSHKey) (SSHKey, error) {
	defer a.cloud.Lock()()
	k, err := a.newKey(spec)
	if err != nil {
		return SSHKey{}, err
	}
	a.keys.Seed(k.ID, k)
	return *k, nil
}

// DeleteSSHKey deletes a key by hand.
func (a *API) DeleteSSHKey(id string) error {
	defer a.cloud.Lock()()
	return a.deleteKey(id)
}

func (a *API) findKey(id string) (*SSHKey, error) {
	if k := a.keys.Get(id); k != nil {
		return k, nil
	}
	return nil, core.NotFound("ssh_key", id)
}

func (a *API) deleteKey(id string) error {
	_, err := a.findKey(id)
	a.keys.Delete(id)
	return err
}

// newKey drops the key's comment and trailing newline.
func (a *API) newKey(spec SSHKey) (*SSHKey, error) {
	key, err := parseKey(spec.PublicKey)
	if err != nil {
		return nil, core.Invalid("public_key", "invalid SSH key")
	}
	project, err := wire.Project("project_id", spec.ProjectID)
	if err := cmp.Or(err, a.world.NeedQuota(1, QuotaSSHKeys)); err != nil {
		return nil, err
	}
	now := a.world.Stamp()
	k := &SSHKey{
		ID: a.world.NewID(), Name: spec.Name, PublicKey: strings.TrimSpace(string(ssh.MarshalAuthorizedKey(key))),
		Fingerprint: fmt.Sprintf("%d MD5:%s (%s)", bits(key), ssh.FingerprintLegacyMD5(key), key.Type()),
		CreatedAt:   now, UpdatedAt: now, OrganizationID: core.OrganizationID, ProjectID: project,
	}
	for _, other := range a.keys.All() {
		if other.ProjectID == project && other.PublicKey == k.PublicKey && a.world.Modes.DuplicateSSHKey == core.Refuse {
			return nil, a.world.Refuse(core.Refusal{Resource: "ssh_key", ID: other.ID, State: "exists", Argument: "public_key", Help: "the project already has this SSH key"})
		}
	}
	return k, nil
}

// parseKey takes the body of a DSA key on trust, since the library cannot read one.
func parseKey(text string) (ssh.PublicKey, error) {
	if body, isDSA := strings.CutPrefix(text, "ssh-dss "); isDSA {
		blob, err := base64.StdEncoding.DecodeString(body)
		return &agent.Key{Format: "ssh-dss", Blob: blob}, err
	}
	key, _, _, _, err := ssh.ParseAuthorizedKey([]byte(text))
	return key, err
}

func bits(key ssh.PublicKey) int {
	if wrapped, ok := key.(ssh.CryptoPublicKey); ok {
		switch public := wrapped.CryptoPublicKey().(type) {
		case *rsa.PublicKey:
			return public.N.BitLen()
		case *ecdsa.PublicKey:
			return public.Params().BitSize
		}
	}
	return 256
}

func (a *API) createKey(r *core.Request) (any, error) {
	var body SSHKey
	if err := r.Decode(&body); err != nil {
		return nil, err
	}
	if strings.HasPrefix(strings.TrimSpace(body.PublicKey), "ssh-dss ") {
		return nil, core.Invalid("public_key", "DSA keys are not supported") // Those that a project has already stay.
	}
	k, err := a.newKey(body)
	if err != nil {
		return nil, err
	}
	a.keys.Add(k.ID, k)
	return k, nil
}

func (a *API) listKeys(r *core.Request) (any, error) {
	f := wire.Filter{Request: r}
	found := wire.Where(a.keys.Listed(), func(k *SSHKey) bool {
		return f.Owner(k.ProjectID) && f.Contains("name", k.Name) && f.Bool("disabled", k.Disabled)
	})
	return wire.List(r, "ssh_keys", wire.Order(found, r.Query.Get("order_by"), func(k *SSHKey) string { return k.Name }), wire.Same)
}

func (a *API) updateKey(r *core.Request) (any, error) {
	k, err := a.findKey(r.ID())
	if err != nil {
		return nil, err
	}
	var body struct {
		Name     *string `json:"name"`
		Disabled *bool   `json:"disabled"`
	}
	if err := r.Decode(&body); err != nil {
		return nil, err
	}
	wire.Set(&k.Name, body.Name)
	wire.Set(&k.Disabled, body.Disabled)
	k.UpdatedAt = a.world.Stamp()
	return k, nil
}

package kops

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"math/big"
	"strings"

	iam "github.com/scaleway/scaleway-sdk-go/api/iam/v1alpha1"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	"github.com/kubepool/terraform-provider-kubepool/internal/cloudapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaleway"
	"github.com/kubepool/terraform-provider-kubepool/internal/textfile"
)

// PublicKey is an SSH key without its comment, which Scaleway drops.
type PublicKey struct {
	Text string
	// Fingerprint is kops's: the MD5 of the key, as hex pairs.
	Fingerprint string
}

// ParsePublicKey reads a .pub file however an editor saved it. Its errors never quote the text, which may be a private key.
func ParsePublicKey(text string) (PublicKey, error) {
	text = strings.TrimSpace(string(textfile.Normalize([]byte(strings.TrimSpace(text)))))
	const fix = `; give the one line of a .pub file, like file("~/.ssh/id_ed25519.pub")`
	fields := strings.Fields(text)
	switch {
	case strings.Contains(text, "PRIVATE KEY") || strings.HasPrefix(text, "PuTTY-User-Key-File"):
		return PublicKey{}, errors.New("this is a private key, which must never leave your machine" + fix)
	case strings.HasPrefix(text, "----"):
		return PublicKey{}, errors.New("this key is not in OpenSSH's format, to which `ssh-keygen -i` converts it" + fix)
	case strings.Contains(text, "\n"):
		return PublicKey{}, errors.New("this has several lines, and a resource holds one key" + fix)
	case len(fields) < 2:
		return PublicKey{}, errors.New("this is not a key's type followed by its body" + fix)
	}
	wire, badBase64 := base64.StdEncoding.DecodeString(fields[1])
	key, err := decodeKey(wire)
	if badBase64 != nil || err != nil || key.Type() != fields[0] {
		return PublicKey{}, errors.New("this is not a whole SSH public key" + fix)
	}
	return PublicKey{Text: strings.TrimSpace(string(ssh.MarshalAuthorizedKey(key))), Fingerprint: ssh.FingerprintLegacyMD5(key)}, nil
}

// decodeKey also takes a DSA key, which ssh.ParsePublicKey does not, since a project may still hold one.
func decodeKey(wire []byte) (ssh.PublicKey, error) {
	var dsa struct {
		Type       string
		P, Q, G, Y *big.Int
	}
	if ssh.Unmarshal(wire, &dsa) == nil && dsa.Type == dsaKeyType {
		return &agent.Key{Format: dsa.Type, Blob: wire}, nil
	}
	return ssh.ParsePublicKey(wire)
}

const dsaKeyType = "ssh-dss"

// IsDSA reports whether the key is of the type that Scaleway no longer takes.
func (k PublicKey) IsDSA() bool { return strings.HasPrefix(k.Text, dsaKeyType+" ") }

// SameKey reports whether two texts hold one key.
func SameKey(a, b string) bool {
	one, errOne := ParsePublicKey(a)
	other, errOther := ParsePublicKey(b)
	return errOne == nil && errOther == nil && one == other
}

// SSHKey reads one key past any cache. It gives nil for one that is gone. project is empty when it is not known.
func (s *Service) SSHKey(ctx context.Context, project, id string) (*iam.SSHKey, error) {
	return s.keyObject(project, id).Find(ctx, s.Waiter)
}

// ReadSSHKey is SSHKey for a refresh, which the shared list serves.
func (s *Service) ReadSSHKey(ctx context.Context, project, id string) (*iam.SSHKey, error) {
	keys, err := s.keys.Get(ctx, project)
	if key := pick.First(keys, func(key *iam.SSHKey) bool { return key.ID == id }); key != nil || err != nil {
		return key, err
	}
	return s.SSHKey(ctx, project, id)
}

// CreateSSHKey adds a key under kops's name. A key can bear no mark, so one that
// is already there is never adopted. It gives what it made, even with an error.
func (s *Service) CreateSSHKey(ctx context.Context, cluster Cluster, public PublicKey) (*iam.SSHKey, error) {
	name := SSHKeyName(cluster.Name, public.Fingerprint)
	what := fmt.Sprintf("SSH key %q", name)
	release, err := s.claim(Scope{ProjectID: cluster.ProjectID}, "public_key", what)
	if err != nil {
		return nil, err
	}
	defer release()
	taken := func(key *iam.SSHKey) error {
		return errTaken("public_key", "an "+what, "kubepool_kops_ssh_key", key.ID)
	}
	key, err := sole[iam.SSHKey]{
		waiter: s.Waiter, what: what, taken: taken,
		id: func(key *iam.SSHKey) string { return key.ID },
		list: func(ctx context.Context) ([]*iam.SSHKey, error) {
			return s.liveKeys(ctx, cluster.ProjectID, func(key *iam.SSHKey) bool { return key.Name == name })
		},
		justMade: func(key *iam.SSHKey) bool { return SameKey(key.PublicKey, public.Text) },
		create: func(ctx context.Context) (*iam.SSHKey, error) {
			defer s.keys.Invalidate(cluster.ProjectID)
			return scaleway.Call(ctx, "create "+what, s.iam.CreateSSHKey, &iam.CreateSSHKeyRequest{Name: name, PublicKey: public.Text, ProjectID: cluster.ProjectID})
		},
		remove: func(ctx context.Context, key *iam.SSHKey) error { return s.DeleteSSHKey(ctx, key.ProjectID, key.ID) },
	}.obtain(ctx)
	if key != nil || !IsRefusal(err) {
		return key, err
	}
	var twin *iam.SSHKey
	_, _ = s.Waiter.Appears(ctx, func(ctx context.Context) (bool, error) { // only to explain the refusal
		twins, err := s.liveKeys(ctx, cluster.ProjectID, func(key *iam.SSHKey) bool { return SameKey(key.PublicKey, public.Text) })
		twin = pick.First(twins, func(*iam.SSHKey) bool { return true })
		return twin != nil, err
	})
	switch {
	case twin == nil:
		return nil, err
	case twin.Name == name:
		return nil, taken(twin)
	}
	return nil, problem.Errorf("public_key", "The project already has this key",
		"It is there as %q, and Scaleway refused a second copy: %v. Use another key, or remove this resource and set the cluster's spec.sshKeyName to that name.", twin.Name, err)
}

func (s *Service) liveKeys(ctx context.Context, project string, wanted func(*iam.SSHKey) bool) ([]*iam.SSHKey, error) {
	keys, err := s.keys.Fresh(ctx, project)
	if err != nil {
		return nil, err
	}
	return confirm(pick.Where(keys, wanted), func(key *iam.SSHKey) (*iam.SSHKey, error) { return s.SSHKey(ctx, project, key.ID) })
}

// RenameSSHKey gives a key its name back.
func (s *Service) RenameSSHKey(ctx context.Context, project, id, name string) error {
	defer s.keys.Invalidate(project)
	operation := "rename SSH key " + id
	return s.Waiter.WhileBusy(ctx, func() error {
		_, err := scaleway.Call(ctx, operation, s.iam.UpdateSSHKey, &iam.UpdateSSHKeyRequest{SSHKeyID: id, Name: &name})
		return err
	})
}

// DeleteSSHKey succeeds for a key that is gone.
func (s *Service) DeleteSSHKey(ctx context.Context, project, id string) error {
	defer s.keys.Invalidate(project)
	operation := "delete SSH key " + id
	err := s.Waiter.WhileBusy(ctx, func() error {
		return scaleway.Do(ctx, operation, s.iam.DeleteSSHKey, &iam.DeleteSSHKeyRequest{SSHKeyID: id})
	})
	s.NoteDeleted(id, err)
	if err != nil {
		return s.keyObject(project, id).IgnoreIfGone(ctx, s.Waiter, err)
	}
	// The answer to a delete holds nothing that proves it.
	key, err := s.SSHKey(ctx, project, id)
	if err == nil && key != nil {
		return cloudapi.Wrap(operation, cloudapi.BadAnswer("it reports success, and the key is still there"))
	}
	return err
}

// SSHKeys gives the run's shared list of a project's keys.
func (s *Service) SSHKeys(ctx context.Context, project string) ([]*iam.SSHKey, error) {
	return s.keys.Get(ctx, project)
}

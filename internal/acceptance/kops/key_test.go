package kops_test

import (
	"encoding/base64"
	"fmt"
	"math/big"
	"net/http"
	"testing"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/iam"
)

func TestAKeyIsAcceptedAsAnEditorSavesIt(t *testing.T) {
	w := start(t)
	w.Write("id.pub", "\ufeff  "+publicKey+"   me@laptop \r\n\r\n")
	w.Config(key(`public_key = file("id.pub")`)).Apply()
	made := w.IAM.SSHKeys()[0]
	equal(t, "key", []string{made.Name, made.PublicKey}, []string{"kubernetes.prod-" + fingerprint, publicKey})
	w.Config(key()).ExpectEmptyPlan()

	w.Config(key(set("public_key", otherKey), "lifecycle { create_before_destroy = true }")).Apply().ExpectChange(admin, "replace")
	equal(t, "keys", len(w.IAM.SSHKeys()), 1)
	equal(t, "public key", w.IAM.SSHKeys()[0].PublicKey, otherKey)
	w.destroyAll()
}

func TestKeyThatTheProjectAlreadyHas(t *testing.T) {
	w := start(t, core.Modes{DuplicateSSHKey: core.Refuse})
	w.addKey(iam.SSHKey{Name: "laptop", PublicKey: publicKey})
	before := w.Inventory().Created()
	w.Config(key()).TryApply().ExpectErrorAt("public_key", "already has this key", "laptop", "sshKeyName")
	w.Must(w.SetMode("duplicate_ssh_key", "accept"))
	w.Apply()
	w.destroyAll(before...)
}

func TestFailedKeyListIsAnErrorAndNotAGoneKey(t *testing.T) {
	w := start(t)
	w.Config(key()).Apply()
	fault := w.AddFault(core.Fault{Method: "GET", Path: "*/ssh-keys", Status: http.StatusInternalServerError})
	w.TryApply().ExpectError("list the SSH keys")
	fault.Remove()
	w.destroyAll()
}

func TestANewDSAKeyIsRefusedInThePlanAndAnOldOneIsKept(t *testing.T) {
	w := start(t)
	blob := ssh.Marshal(struct {
		Name       string
		P, Q, G, Y *big.Int
	}{"ssh-dss", new(big.Int).Lsh(big.NewInt(1), 1023), new(big.Int).Lsh(big.NewInt(1), 159), big.NewInt(2), big.NewInt(3)})
	dsa := "ssh-dss " + base64.StdEncoding.EncodeToString(blob)
	w.Config(key(set("public_key", dsa))).TryPlan().ExpectErrorAt("public_key", "DSA", "ed25519")
	w.ExpectEmptyCloud()

	w.addKey(iam.SSHKey{Name: "kubernetes.prod-" + ssh.FingerprintLegacyMD5(&agent.Key{Blob: blob}), PublicKey: dsa})
	w.Write("import.tf", fmt.Sprintf("import {\n to = %s\n id = %q\n}", admin, w.IAM.SSHKeys()[0].ID))
	w.Apply()
	w.ExpectEmptyPlan()
	w.destroyAll()
}

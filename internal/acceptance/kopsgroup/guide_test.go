package kopsgroup_test

import (
	"testing"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
)

func TestTheGuidesExamplesWork(t *testing.T) {
	w := start(t)
	w.Write("kops-out/data/scaleway_instance_server_workers-0_user_data", "#!/bin/bash\r\n")
	w.Config(acctest.CodeBlocks(t, "../../../templates/guides/kops-workers.md")["terraform"][0]).Apply().ExpectNoWarnings()
	workers := w.Instance.Servers(groupTag("workers"), "noprefix=example.com/tier=general")
	equal(t, "workers", running(workers), 3)
	equal(t, "user data", workers[0].UserData["cloud-init"], "#!/bin/bash\r\n")
	w.destroyAll()
}

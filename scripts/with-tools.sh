#!/usr/bin/env bash
# Runs a command with the named tools (see tool.sh) first on PATH, shielded
# from the user's own Terraform settings. "kubernetes" is etcd, kube-apiserver,
# kube-scheduler and kube-controller-manager.
#
#   scripts/with-tools.sh terraform kubernetes -- go test ./...
set -euo pipefail

root=$(cd "$(dirname "$0")/.." && pwd)

export CHECKPOINT_DISABLE=1 TF_CLI_CONFIG_FILE="$root/scripts/empty.tfrc"
unset TF_DATA_DIR TF_PLUGIN_CACHE_DIR TF_WORKSPACE TF_ACC_TERRAFORM_VERSION
for name in ${!TF_CLI_ARGS*}; do unset "$name"; done

# Links the tool into a folder of its own, because the folder that it comes
# from may hold an unsuitable version of another tool.
link() {
  local program
  program=$("$root/scripts/tool.sh" "$1") || return
  linked="$root/.tools/path/$2/$(basename "$program")"
  mkdir -p "$(dirname "$linked")"
  [ "$linked" -ef "$program" ] || ln -sf "$program" "$linked"
  PATH="$(dirname "$linked"):$PATH"
}

while [ "${1?usage: $0 TOOL... -- COMMAND...}" != -- ]; do
  case $1 in
  terraform | terraform-oldest)
    link "$1" "$1"
    export TF_ACC_TERRAFORM_PATH=$linked
    ;;
  tofu)
    link tofu tofu
    export TF_ACC_TERRAFORM_PATH=$linked TF_ACC_PROVIDER_HOST=registry.opentofu.org
    ;;
  kubernetes)
    link etcd kubernetes
    link kube-apiserver kubernetes
    for component in kube-scheduler kube-controller-manager; do
      link "$component" kubernetes || echo "Without $component, the tests that schedule pods skip, or fail if CI=true." >&2
    done
    export KUBEBUILDER_ASSETS="$root/.tools/path/kubernetes"
    ;;
  prometheus)
    link prometheus prometheus || echo "Without prometheus, the tests that query it skip, or fail if CI=true." >&2
    ;;
  *)
    link "$1" "$1"
    ;;
  esac
  shift
done
shift

exec "$@"

#!/usr/bin/env bash
# Prints the path of a development tool. It takes a suitable one from PATH, or
# else installs the pinned version into .tools/.
set -euo pipefail

terraform_version=1.15.5
terraform_oldest_version=1.5.7
tofu_version=1.11.5
golangci_lint_version=2.12.2
kubernetes_version=1.34.3
etcd_version=3.4.16
prometheus_version=2.34.0
jq_version=1.8.2
gojq_version=0.12.19

root=$(cd "$(dirname "$0")/.." && pwd)
export CHECKPOINT_DISABLE=1 TF_CLI_CONFIG_FILE="$root/scripts/empty.tfrc"

fail() {
  echo "$*" >&2
  exit 1
}

# Succeeds if the version of program $1 is at least $2 and below $3.
version_between() {
  "$1" --version 2>/dev/null | awk -v from="$2" -v below="$3" '
    function rank(version, part) { split(version, part, "."); return part[1] * 1000 + part[2] }
    !found && match($0, /[0-9]+\.[0-9]+/) { found = rank(substr($0, RSTART, RLENGTH)) }
    END { exit !(found >= rank(from) && found < rank(below)) }'
}

# Ends the script with the first program $1 on PATH whose version is at least $2 and below $3.
use_from_path() {
  local candidate
  while IFS= read -r candidate; do
    if version_between "$candidate" "$2" "$3"; then
      echo "$(cd "$(dirname "$candidate")" && pwd)/$1"
      exit 0
    fi
  done < <(type -aP "$1")
}

# Prints the path of program $1 in .tools/$2, after installing it if need be:
# with function $3, unless micromamba can supply the conda-forge packages that follow.
use_pinned() {
  local program=$1 prefix="$root/.tools/$2" fallback=$3
  shift 3
  if [ ! -f "$prefix/.complete" ] || [ ! -x "$prefix/bin/$program" ]; then
    echo "Installing $program into $prefix" >&2
    rm -rf "$prefix"
    if ! command -v micromamba >/dev/null ||
      ! micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "$@" >&2; then
      mkdir -p "$prefix/bin"
      "$fallback" "$prefix/bin" >&2
    fi
    touch "$prefix/.complete"
  fi
  echo "$prefix/bin/$program"
}

download_terraform() {
  go -C "$root/tools" tool hc-install install -version "$terraform_version" -path "$1" terraform
}

download_kubernetes() {
  local assets
  assets=$(go -C "$root/tools" tool setup-envtest use "${kubernetes_version%.*}.x" --bin-dir "$1/../envtest" --print path)
  cp "$assets/kube-apiserver" "$assets/etcd" "$1"
  # setup-envtest makes its folders read-only, which would defeat rm -rf.
  chmod -R u+w "$1/../envtest"
  rm -rf "$1/../envtest"
}

# setup-envtest has no scheduler or controller manager. Kubernetes publishes them for Linux only.
download_kubernetes_component() {
  [ "$(go env GOHOSTOS)" = linux ] || fail "Cannot install $component on this system. Put it on PATH."
  local url
  url="https://dl.k8s.io/release/v$kubernetes_version/bin/linux/$(go env GOHOSTARCH)/$component"
  curl --fail --silent --show-error --location --output "$1/$component" "$url"
  echo "$(curl --fail --silent --show-error --location "$url.sha256")  $1/$component" | sha256sum --check --quiet
  chmod +x "$1/$component"
}

build_golangci_lint() {
  GOBIN=$1 go install "github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$golangci_lint_version"
}

# gojq speaks jq's language, and needs only Go.
build_jq() {
  GOBIN=$1 go install "github.com/itchyny/gojq/cmd/gojq@v$gojq_version"
  mv "$1/gojq" "$1/jq"
}

ask_for_prometheus() {
  fail "Cannot install Prometheus without micromamba. Put prometheus $prometheus_version or later on PATH."
}

ask_for_tofu() {
  fail "Cannot install OpenTofu without micromamba. Put tofu $tofu_version or later on PATH."
}

case "${1:-}" in
terraform)
  # Older versions silently leave actions and list resources out of the docs.
  use_from_path terraform 1.14 2.0
  use_pinned terraform "terraform-$terraform_version" download_terraform "terraform=$terraform_version"
  ;;
terraform-oldest)
  terraform_version=$terraform_oldest_version
  use_from_path terraform 1.5 1.6
  use_pinned terraform "terraform-$terraform_version" download_terraform "terraform=$terraform_version"
  ;;
tofu)
  use_from_path tofu 1.11 2.0
  use_pinned tofu "tofu-$tofu_version" ask_for_tofu "opentofu=$tofu_version"
  ;;
golangci-lint)
  use_from_path golangci-lint 2.12 3.0
  use_pinned golangci-lint "golangci-lint-$golangci_lint_version" build_golangci_lint "golangci-lint=$golangci_lint_version"
  ;;
jq)
  use_from_path jq 1.6 2.0
  use_pinned jq "jq-$jq_version" build_jq "jq=$jq_version"
  ;;
prometheus)
  use_from_path prometheus 2.34 4.0
  use_pinned prometheus "prometheus-$prometheus_version" ask_for_prometheus "prometheus=$prometheus_version"
  ;;
kube-apiserver | etcd)
  PATH=${KUBEBUILDER_ASSETS:+$KUBEBUILDER_ASSETS:}$PATH
  if [ "$1" = etcd ]; then use_from_path etcd 3.4 4.0; else use_from_path kube-apiserver 1.30 2.0; fi
  use_pinned "$1" "kubernetes-$kubernetes_version" download_kubernetes "kubernetes-server=$kubernetes_version" "etcd=$etcd_version"
  ;;
kube-scheduler | kube-controller-manager)
  component=$1
  # conda-forge's package of kube-apiserver holds these two as well.
  PATH=${KUBEBUILDER_ASSETS:+$KUBEBUILDER_ASSETS:}$PATH:$root/.tools/kubernetes-$kubernetes_version/bin
  use_from_path "$1" 1.30 2.0
  use_pinned "$1" "$1-$kubernetes_version" download_kubernetes_component "kubernetes-server=$kubernetes_version"
  ;;
*)
  fail "usage: $0 terraform|terraform-oldest|tofu|golangci-lint|jq|prometheus|kube-apiserver|etcd|kube-scheduler|kube-controller-manager"
  ;;
esac

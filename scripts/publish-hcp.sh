#!/usr/bin/env bash
# Publishes an archive to the private registry of HCP Terraform. Run it in the archive's folder, with ORG, TOKEN, VERSION and GPG_KEY set.
# For a later version, also set KEY_ID to what the first run printed. It follows HashiCorp's documentation, and has not met the service.
set -euo pipefail
name=terraform-provider-kubepool_$VERSION
zip=${name}_linux_amd64.zip
shasum -a 256 "$zip" >"${name}_SHA256SUMS"
gpg --yes --local-user "$GPG_KEY" --detach-sign "${name}_SHA256SUMS"

post() { # PATH TYPE ATTRIBUTES
  jq -n --arg type "$2" --argjson attributes "$3" '{data: {$type, $attributes}}' |
    curl -fsS -H "Authorization: Bearer $TOKEN" -H "Content-Type: application/vnd.api+json" --data @- "https://app.terraform.io/api/$1"
}
providers=v2/organizations/$ORG/registry-providers
versions=$providers/private/$ORG/kubepool/versions

# The provider and the key are registered once.
key_id=${KEY_ID:-}
if [ -z "$key_id" ]; then
  post "$providers" registry-providers "$(jq -n --arg namespace "$ORG" '{name: "kubepool", $namespace, "registry-name": "private"}')"
  key_id=$(post registry/private/v2/gpg-keys gpg-keys \
    "$(jq -n --arg namespace "$ORG" --arg key "$(gpg --armor --export "$GPG_KEY")" '{$namespace, "ascii-armor": $key}')" |
    jq -r '.data.attributes["key-id"]')
  echo "KEY_ID=$key_id"
fi

version=$(post "$versions" registry-provider-versions \
  "$(jq -n --arg version "$VERSION" --arg key "$key_id" '{$version, "key-id": $key, protocols: ["6.0"]}')")
curl -fsS -T "${name}_SHA256SUMS" "$(jq -r '.data.links["shasums-upload"]' <<<"$version")"
curl -fsS -T "${name}_SHA256SUMS.sig" "$(jq -r '.data.links["shasums-sig-upload"]' <<<"$version")"

platform=$(post "$versions/$VERSION/platforms" registry-provider-version-platforms \
  "$(jq -n --arg filename "$zip" --arg shasum "$(cut -d' ' -f1 "${name}_SHA256SUMS")" '{os: "linux", arch: "amd64", $filename, $shasum}')")
curl -fsS -T "$zip" "$(jq -r '.data.links["provider-binary-upload"]' <<<"$platform")"

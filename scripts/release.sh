#!/usr/bin/env bash
# Builds an archive for each platform, and their checksums, into dist/.
#
#   scripts/release.sh [VERSION]
#
# VERSION defaults to what git describes. DIST names another folder, and PLATFORMS
# other targets, as in PLATFORMS="linux/amd64 darwin/arm64".
set -euo pipefail

root=$(cd "$(dirname "$0")/.." && pwd)
version=${1:-$(git -C "$root" describe --tags --always --dirty)}
if [[ ! $version =~ ^[A-Za-z0-9._+-]+$ ]]; then
  echo "release: a version holds only letters, digits and ._+-, unlike '$version'" >&2
  exit 2
fi
dist=${DIST:-$root/dist}
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
mkdir -p "$dist"

archives=()
for platform in ${PLATFORMS:-linux/amd64 linux/arm64 darwin/amd64 darwin/arm64}; do
  name=dsr_${version}_${platform/\//_}
  mkdir "$stage/$name"
  GOOS=${platform%/*} GOARCH=${platform#*/} CGO_ENABLED=0 \
    go build -C "$root" -trimpath -ldflags "-s -w -X main.version=$version" -o "$stage/$name/" ./cmd/...
  for extra in README.md LICENSE docs; do
    [[ ! -e $root/$extra ]] || cp -R "$root/$extra" "$stage/$name/"
  done
  COPYFILE_DISABLE=1 tar -C "$stage" -czf "$dist/$name.tar.gz" "$name" # The variable keeps macOS's ._ files out.
  archives+=("$name.tar.gz")
  echo "$dist/$name.tar.gz"
done

cd "$dist"
sum=(sha256sum)
command -v sha256sum >/dev/null || sum=(shasum -a 256)
"${sum[@]}" "${archives[@]}" >SHA256SUMS
echo "$dist/SHA256SUMS"

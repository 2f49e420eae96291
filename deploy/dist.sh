#!/usr/bin/env bash
# Builds dist/: an archive for each platform, a .deb for each Linux one, and their checksums.
# The same commit and Go version give the same bytes. Needs GNU tar, zip and dpkg-deb.
set -euo pipefail
cd "$(dirname "$0")/.."
version=${VERSION:-$(git describe --tags 2>/dev/null || echo "v0.0.0+$(git rev-parse --short=12 HEAD)")}
SOURCE_DATE_EPOCH=${SOURCE_DATE_EPOCH:-$(git log -1 --format=%ct)}
export SOURCE_DATE_EPOCH CGO_ENABLED=0 TZ=UTC LC_ALL=C
umask 022
module=github.com/planton-mirror/planton-mirror
dist=${DIST:-$PWD/dist}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir -p "$dist"
rm -f "$dist"/planton-mirror_*

deb() { # ARCH STAGE
  local root=$work/deb-$1
  install -D -t "$root/usr/bin" "$2/planton" "$2/planton-mirror"
  install -D -m 644 -t "$root/lib/systemd/system" deploy/systemd/planton-mirror.service
  install -D -m 644 -t "$root/etc/planton-mirror" deploy/systemd/config.yaml
  install -D -m 644 LICENSE "$root/usr/share/doc/planton-mirror/copyright"
  mkdir "$root/DEBIAN"
  echo /etc/planton-mirror/config.yaml > "$root/DEBIAN/conffiles"
  printf '%s\n' 'Package: planton-mirror' "Version: ${version#v}" "Architecture: $1" 'Maintainer: The planton-mirror project' 'Section: admin' \
    'Priority: optional' 'Recommends: ca-certificates' 'Description: verified mirror and runner for Planton components' > "$root/DEBIAN/control"
  dpkg-deb --root-owner-group -Zgzip --build "$root" "$dist/planton-mirror_${version#v}_$1.deb" > /dev/null
}

for platform in ${PLATFORMS:-linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64 windows/arm64}; do
  os=${platform%/*} arch=${platform#*/}
  stage=$work/$os-$arch name=planton-mirror_${version#v}_${os}_$arch
  GOOS=$os GOARCH=$arch go build -trimpath -buildvcs=false -o "$stage/" \
    -ldflags "-s -w -X $module/internal/cli.version=$version -X $module/internal/runner/releases.moduleVersion=${MODULE_VERSION:-}" ./cmd/...
  install -m 644 LICENSE README.md "$stage"
  touch -d "@$SOURCE_DATE_EPOCH" "$stage"/*
  if [ "$os" = windows ]; then
    (cd "$stage" && zip -qX "$dist/$name.zip" -- *)
  else
    (cd "$stage" && tar --format=ustar --owner=0 --group=0 --numeric-owner -cf - -- *) | gzip -n > "$dist/$name.tar.gz"
  fi
  if [ "$os" = linux ]; then deb "$arch" "$stage"; fi
done
(cd "$dist" && sha256sum planton-mirror_* | tee SHA256SUMS)

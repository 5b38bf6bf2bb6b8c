#!/usr/bin/env bash
# Builds a release: an archive for each target, a .deb for each Linux one, and their checksums.
#
#   scripts/release.sh [-o FOLDER] [OS/ARCH]...
#
# It needs Go, git, GNU tar and, for Linux targets, dpkg-deb. VERSION overrides
# the version that git's tags give.
set -euo pipefail
umask 022

fail() {
	echo "release.sh: $*" >&2
	exit 2
}

root=$(cd "$(dirname "$0")/.." && pwd)
out=$root/dist
while getopts o: option; do
	[[ $option == o ]] || fail "usage: release.sh [-o FOLDER] [OS/ARCH]..."
	out=$OPTARG
done
shift $((OPTIND - 1))
(($#)) || set -- {linux,darwin,freebsd}/{amd64,arm64}
for target; do
	[[ $target =~ ^(linux|darwin|freebsd)/(amd64|arm64)$ ]] || fail "$target is no target: give one like linux/amd64"
done
mkdir -p "$out"
out=$(cd "$out" && pwd)
cd "$root"

# Three commits after v1.2.0 is 1.2.0+3.gHASH, which sorts after it.
tagged_version() {
	local described
	described=$(git describe --tags --match 'v[0-9]*' --dirty=.dirty 2>/dev/null) ||
		described=0.0.0-$(git rev-list --count HEAD)-g$(git describe --always --dirty=.dirty)
	sed -E 's/-([0-9]+)-g/+\1.g/' <<<"$described"
}

version=${VERSION:-$(tagged_version)}
version=${version#v}
[[ $version =~ ^[0-9][0-9A-Za-z.+-]*$ ]] || fail "$version is no version: give one like 1.2.0"
SOURCE_DATE_EPOCH=${SOURCE_DATE_EPOCH:-$(git log -1 --format=%ct)}
export SOURCE_DATE_EPOCH

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir "$work/common" "$work/release"

# compile OS ARCH prints the program's path.
compile() {
	local program=$work/$1-$2
	[[ -e $program ]] || CGO_ENABLED=0 GOOS=$1 GOARCH=$2 \
		go build -trimpath -ldflags "-s -w -X main.version=$version" -o "$program" ./cmd/symbolserver || return
	echo "$program"
}

gather_common_files() {
	local host shell file
	host=$(compile "$(go env GOHOSTOS)" "$(go env GOHOSTARCH)")
	mkdir "$work/common/completions"
	for shell in bash zsh fish; do
		"$host" completion $shell >"$work/common/completions/symbolserver.$shell"
	done
	git ls-files -z LICENSE README.md openapi.yaml docs deploy | while IFS= read -r -d '' file; do
		install -D -m 644 "$file" "$work/common/$file"
	done
}

# pack_archive OS ARCH PROGRAM
pack_archive() {
	local name=symbolserver_${version}_$1_$2
	cp -R "$work/common" "$work/$name"
	install "$3" "$work/$name/symbolserver"
	tar -c -C "$work" --sort=name --owner=0 --group=0 --numeric-owner --mtime="@$SOURCE_DATE_EPOCH" "$name" |
		gzip -n >"$work/release/$name.tar.gz"
}

# pack_deb ARCH PROGRAM
pack_deb() {
	local tree=$work/deb-$1 completions=$work/common/completions/symbolserver
	install -D "$2" "$tree/usr/bin/symbolserver"
	install -D -m 644 deploy/systemd/symbolserver.service "$tree/usr/lib/systemd/system/symbolserver.service"
	install -D -m 600 deploy/systemd/symbolserver.env "$tree/etc/default/symbolserver"
	install -D -m 644 "$completions.bash" "$tree/usr/share/bash-completion/completions/symbolserver"
	install -D -m 644 "$completions.zsh" "$tree/usr/share/zsh/vendor-completions/_symbolserver"
	install -D -m 644 "$completions.fish" "$tree/usr/share/fish/vendor_completions.d/symbolserver.fish"
	install -D -m 644 LICENSE "$tree/usr/share/doc/symbolserver/copyright"
	cp -R "$work/common/docs/." "$tree/usr/share/doc/symbolserver"

	mkdir "$tree/DEBIAN"
	echo /etc/default/symbolserver >"$tree/DEBIAN/conffiles"
	# Debian spells a prerelease, 1.2.0-rc1, with a tilde.
	cat >"$tree/DEBIAN/control" <<-END
		Package: symbolserver
		Version: $(tr - '~' <<<"$version")
		Architecture: $1
		Maintainer: ${MAINTAINER:-symbolserver}
		Section: devel
		Priority: optional
		Recommends: ca-certificates
		Description: turns the addresses in crash reports and profiles into names and lines
	END
	dpkg-deb --root-owner-group -Zgzip --build "$tree" "$work/release/symbolserver_${version}_$1.deb" >/dev/null
}

gather_common_files
for target; do
	echo "building $target" >&2
	os=${target%/*} arch=${target#*/}
	program=$(compile "$os" "$arch")
	pack_archive "$os" "$arch" "$program"
	[[ $os != linux ]] || pack_deb "$arch" "$program"
done

cd "$work/release"
sha256sum -- * | tee "$work/SHA256SUMS"
mv -- * "$work/SHA256SUMS" "$out"

#!/usr/bin/env bash
# Downloads the real inputs of the tests and benchmarks into a folder, once.
# Usage: bench/fetch.sh FOLDER [--large]      --large adds Ceph: 650 MB to download.
set -euo pipefail
mkdir -p "$1"
cd "$1"
work=$(mktemp -d "$PWD/download.XXXXXX")
trap 'rm -rf "$work"' EXIT
chmod 755 "$work"

# unpack_debian PACKAGE VERSION: Debian drops a version once it is superseded, so the current one may stand in.
unpack_debian() {
	(
		cd "$work"
		apt-get download -qq "$1=$2" 2>/dev/null || {
			echo "$1 $2 is no longer served: taking the current version" >&2
			apt-get download -qq "$1"
		}
		dpkg -x "$1"_*.deb "$1"
	)
}

# largest_debug_file PACKAGE VERSION NAME
largest_debug_file() {
	[ -e "$3" ] && return
	unpack_debian "$1" "$2"
	mv "$(find "$work/$1" -name '*.debug' -printf '%s %p\n' | sort -n | tail -n 1 | cut -d' ' -f2-)" "$3"
}

if [ ! -e nativescript ]; then
	(
		cd "$work"
		npm pack --silent @nativescript/ios@8.9.5 >/dev/null
		echo 'c58ac79c78435b222a15d9172e5af58c62a691e072cb045501912a0b9d56bebd  nativescript-ios-8.9.5.tgz' | sha256sum --check --quiet
		tar xzf nativescript-ios-8.9.5.tgz --strip-components=3 package/framework/internal/XCFrameworks.zip
		unzip -q XCFrameworks.zip -d nativescript
	)
	mv "$work/XCFrameworks.zip" "$work/nativescript" .
fi

largest_debug_file python3.11-dbg 3.11.2-6+deb12u9 python.debug

if [ ! -e glibc.debug ]; then
	unpack_debian libc6 2.36-9+deb12u15
	unpack_debian libc6-dbg 2.36-9+deb12u15
	cp "$(find "$work/libc6" -name libc.so.6 -type f)" .
	id=$(readelf -n libc.so.6 | awk '/Build ID/ { print $3 }')
	mv "$work/libc6-dbg/usr/lib/debug/.build-id/${id:0:2}/${id:2}.debug" glibc.debug
fi

if [ "${2:-}" = --large ]; then
	largest_debug_file ceph-mon-dbg 16.2.15+ds-0+deb12u2 ceph-mon.debug
	largest_debug_file ceph-osd-dbg 16.2.15+ds-0+deb12u2 ceph-osd.debug
fi

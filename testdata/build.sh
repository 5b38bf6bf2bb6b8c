#!/bin/bash
# Rebuilds demo/, macho/ and elf/ from src/. README.md describes each file.
# Needs LLVM 22 (clang, lld, dsymutil and the llvm-* tools), gcc, g++, binutils, dwz and xz.
set -euo pipefail
shopt -s inherit_errexit

out=$(cd "$(dirname "$0")" && pwd -P)
work=$(cd "$(mktemp -d)" && pwd -P)
trap 'rm -rf "$work"' EXIT
src=$work/src
cp -r "$out/src" "$src"
rm -rf "$out/macho" "$out/elf" "$out/demo/Demo" "$out/demo/Demo.dSYM"
mkdir -p "$out"/{demo,macho,elf}

shapes=(shapes/{main.c,second.c,geometry.cpp,scene.cpp,assembly.S})

# compile NAME "SOURCE…" COMPILER FLAG… leaves objects in $work/build/NAME, and
# their paths in $objects. The files record $work as the root of the file system.
compile() {
	local dir=$work/build/$1 sources=$2 source flags
	shift 2
	mkdir -p "$dir"
	objects=()
	for source in $sources; do
		flags=(-ffile-prefix-map="$work"= -fno-stack-protector)
		case $source in
		*.cpp) flags+=(-fno-exceptions -fno-rtti) ;;
		*.S) flags=(-g0 -gno-split-dwarf -w) ;;
		esac
		objects+=("$dir/$(basename "${source%.*}").o")
		(cd "$src/$(dirname "$source")" && "$@" "${flags[@]}" -c "$src/$source" -o "${objects[-1]}")
	done
}

# patch FILE OFFSET HEX overwrites bytes.
patch() {
	printf "$(sed 's/../\\x&/g' <<<"$3")" | dd of="$1" bs=1 seek="$2" conv=notrunc status=none
}

# --- Mach-O

# link_macho OUTPUT ARCH ARGUMENT…
link_macho() {
	local output=$1 arch=$2 platform=(macos 13 13)
	shift 2
	[[ $arch == arm64_32 ]] && platform=(watchos 9 9)
	ld64.lld-22 -arch "$arch" -platform_version "${platform[@]}" -undefined dynamic_lookup \
		-oso_prefix "$work" --threads=1 -o "$output" "$@"
}

dsym() { dsymutil-22 --oso-prepend-path "$work" "$@"; }

# macho NAME ARCH "LINKER FLAG…" links $objects into NAME, moves its debug map
# into NAME.dwarf, and leaves the symbol table.
macho() {
	link_macho "$1" "$2" $3 "${objects[@]}"
	dsym --flat "$1" -o "$1.dwarf"
	llvm-strip-22 -S "$1"
}

# as_bundle NAME TARGET: lld links neither armv7 nor i386. An object's addresses
# are already consistent, so we name its segment, call it a bundle, and put a
# UUID in place of the build version, which is the second command and as long.
as_bundle() {
	compile "$1" shapes/main.c clang-22 -target "$2" -g -O2 -Wno-invalid-ios-deployment-target
	cp "${objects[0]}" "$1"
	local uuid segment_size
	uuid=$(md5sum <"$1" | cut -c-32)
	segment_size=$(od -An -tu4 -j32 -N4 "$1")
	patch "$1" 12 08
	patch "$1" 36 5f5f54455854
	patch "$1" $((28 + segment_size)) "1b00000018000000$uuid"
}

arm64=(clang-22 -target arm64-apple-macos13)
x86_64=(clang-22 -target x86_64-apple-macos13)

cd "$out/demo"
compile demo "$(echo demo/{main,cart,checkout}.cpp)" "${arm64[@]}" -g -O2 -fno-vectorize -fno-unroll-loops
link_macho Demo arm64 "${objects[@]}"
dsym Demo
llvm-strip-22 -S Demo

cd "$out/macho"
compile arm64 "${shapes[*]}" "${arm64[@]}" -gdwarf-5 -O2
macho arm64 arm64 -dead_strip
macho libshapes.dylib arm64 "-dylib -install_name @rpath/libshapes.dylib"
macho shapes.bundle arm64 -bundle
macho folded arm64 "--icf=all --keep-icf-stabs"
macho folded-no-stabs arm64 --icf=all
link_macho no-uuid arm64 -no_uuid -S "${objects[@]}"
llvm-strip-22 -x arm64 -o arm64-no-locals
llvm-strip-22 arm64 -o arm64-stripped

# lld writes subtype 0 for arm64e.
macho arm64e arm64 ""
patch arm64e 8 02000080
patch arm64e.dwarf 8 02000080

compile arm64-dwarf4 "${shapes[*]}" "${arm64[@]}" -gdwarf-4 -O2
macho arm64-dwarf4 arm64 -dead_strip
compile arm64-O0 "${shapes[*]}" "${arm64[@]}" -gdwarf-4 -O0
macho arm64-O0 arm64 ""
compile line-tables-only "${shapes[*]}" "${arm64[@]}" -gline-tables-only -O2
macho line-tables-only arm64 ""
compile lto "${shapes[*]}" "${arm64[@]}" -gdwarf-5 -O2 -flto
macho lto arm64 "-object_path_lto $work/build/lto/lto.o"
compile outlined apple/outlined.c "${arm64[@]}" -g -Oz
macho outlined arm64 ""
compile objc "apple/greeter.m apple/blocks.cpp" "${arm64[@]}" -g -O1 -fblocks
macho objc arm64 ""
compile arm64_32 "${shapes[*]}" clang-22 -target arm64_32-apple-watchos9 -gdwarf-4 -O2
macho arm64_32 arm64_32 ""
compile x86_64-O0 "${shapes[*]}" "${x86_64[@]}" -gdwarf-5 -O0
macho x86_64-O0 x86_64 ""
compile x86_64 "${shapes[*]}" "${x86_64[@]}" -gdwarf-4 -O2
macho x86_64 x86_64 -dead_strip
macho small-pagezero x86_64 "-pagezero_size 0x4000"
as_bundle armv7 armv7-apple-ios12
as_bundle i386 i386-apple-macos10.14

llvm-lipo-22 -create arm64 x86_64 -output fat
llvm-lipo-22 -create arm64.dwarf x86_64.dwarf -output fat.dwarf
llvm-lipo-22 -create -fat64 arm64.dwarf x86_64.dwarf -output fat64.dwarf

mkdir debugmap-dsyms
printf '%s\n' _main _draw_scene _second_unit _follows_call _right_twin >"$work/order-macho"
for build in arm64-O0:4 arm64-O2:5 x86_64-O0:5 x86_64-O2:4; do
	name=${build%:*} arch=${build%-*}
	compile "map-$name" "${shapes[*]}" clang-22 -target "$arch-apple-macos13" "-gdwarf-${build#*:}" "-${name#*-}"
	dir=$work/build/map-$name
	(cd "$dir" && llvm-ar-22 --format=darwin rcs libscene.a geometry.o scene.o && rm geometry.o scene.o)
	link_macho "$dir/app" "$arch" -dead_strip -order_file "$work/order-macho" "$dir"/{main.o,second.o,assembly.o,libscene.a}
	mkdir -p "debugmap/map-$name"
	cp "$dir"/{app,main.o,second.o,libscene.a} "debugmap/map-$name"
	dsym --flat "debugmap/map-$name/app" -o "debugmap-dsyms/map-$name.dwarf"
done

# --- ELF

# host TARGET builds the library that gives a program its PLT, and leaves its path in $host.
host() {
	host=$work/build/host-$1/libhost.so
	compile "host-$1" shapes/host.c clang-22 -target "$1" -g -O2 -fPIC
	ld.lld-22 -shared -soname libhost.so --build-id=sha1 "${objects[@]}" -o "$host"
}

# lld NAME FLAG… and bfd NAME FLAG… link $objects.
lld() { ld.lld-22 -e main --build-id=sha1 -o "$@" "${objects[@]}" "$host"; }
bfd() { ld.bfd -e main --build-id=sha1 -z noseparate-code -pie -o "$@" "${objects[@]}" "$host"; }

# separate FILE NAME splits FILE into NAME and NAME.debug.
separate() {
	llvm-objcopy-22 --only-keep-debug "$1" "$2.debug"
	llvm-objcopy-22 --strip-all --add-gnu-debuglink="$2.debug" "$1" "$2"
}

cd "$out/elf"
for target in aarch64-linux-gnu:arm64 thumbv7-linux-gnueabihf:arm i386-linux-gnu:i386; do
	host "${target%:*}"
	compile "elf-${target#*:}" "${shapes[*]}" clang-22 -target "${target%:*}" -g -O2 -fPIE -funwind-tables -fno-exceptions
	lld "${target#*:}" -pie --unresolved-symbols=ignore-all
done

host x86_64-linux-gnu
cp "$host" libhost.so
clang=(clang-22 -target x86_64-linux-gnu -O2 -fPIE -ffunction-sections)
compile clang "${shapes[*]}" "${clang[@]}" -gdwarf-5
lld clang -pie
lld fixed
lld folded -pie --icf=all
lld short-build-id -pie --build-id=fast
printf '%s\n' main follows_call right_twin left_twin >"$work/order-elf"
lld reordered -pie --symbol-ordering-file "$work/order-elf"
llvm-objcopy-22 --compress-debug-sections=zlib clang clang-zlib
llvm-objcopy-22 --compress-debug-sections=zstd clang clang-zstd
objcopy --compress-debug-sections=zlib-gnu clang clang-zdebug
mkdir separate debuglink
(cd separate && separate ../clang app)
lld no-build-id -pie --build-id=none -z now
(cd debuglink && separate ../no-build-id app)

llvm-objcopy-22 --only-keep-debug clang "$work/names"
llvm-objcopy-22 --strip-debug "$work/names"
xz "$work/names"
llvm-objcopy-22 --strip-all --add-section .gnu_debugdata="$work/names.xz" clang minidebuginfo

for version in 4 5; do
	compile "dead$version" "${shapes[*]}" "${clang[@]}" "-gdwarf-$version" -DLONG_DEAD_CODE
	lld "gc-dwarf$version" -pie --gc-sections
	lld "tombstones-dwarf$version" -pie --gc-sections -z 'dead-reloc-in-nonalloc=.debug_*=0xfffffffffffffffe' --build-id=md5
done

for variant in dwarf2:-gdwarf-2 dwarf3:-gdwarf-3 dwarf4:-gdwarf-4 "dwarf64:-gdwarf-5 -gdwarf64" \
	"O0:-gdwarf-5 -O0" "lto:-gdwarf-5 -flto" "embedded-source:-gdwarf-5 -gembed-source"; do
	compile "clang-${variant%:*}" "${shapes[*]}" "${clang[@]}" ${variant#*:}
	lld "clang-${variant%:*}" -pie
done

gcc=(gcc -O2 -fPIE -gno-record-gcc-switches -frandom-seed=1)
for version in 2 4 5; do
	compile "gcc$version" "${shapes[*]}" "${gcc[@]}" "-gdwarf-$version"
	bfd "gcc-dwarf$version"
done
compile gcc-ibt "${shapes[*]}" "${gcc[@]}" -g -fcf-protection
bfd gcc-ibt -z ibtplt
compile gcc-lto "${shapes[*]}" "${gcc[@]}" -g -flto
"${gcc[@]}" -g -flto -ffile-prefix-map="$work"= -ffile-prefix-map="$PWD"=/build -nostdlib -pie -Wl,-e,main,--build-id=sha1,-z,noseparate-code "${objects[@]}" "$host" -o gcc-lto

# dwz moves out what two files share. The twin is there only to share everything.
for form in dwz: dwz5:--dwarf-5; do
	mkdir "${form%:*}"
	cp gcc-dwarf5 "${form%:*}/app"
	cp gcc-dwarf5 "$work/twin"
	(cd "${form%:*}" && dwz ${form#*:} -m common.debug -M common.debug app "$work/twin")
done

# A .dwo file's name is recorded as the compiler was given it, so these are compiled where they stay.
split() {
	local name=$1 source
	shift
	mkdir "$name"
	(
		cd "$name"
		objects=()
		for source in "${shapes[@]:0:4}"; do
			objects+=("$(basename "${source%.*}").o")
			"$@" -gsplit-dwarf -fno-exceptions -fno-stack-protector -ffile-prefix-map=../../src=/src \
				-ffile-prefix-map="$PWD=/build/$name" -c "../../src/$source" -o "${objects[-1]}"
		done
		lld app -pie "$work/build/clang/assembly.o"
		rm ./*.o
	)
	compile "$name-plain" "${shapes[*]:0:4}" "$@"
	lld "$name-plain" -pie "$work/build/clang/assembly.o"
}
for version in 4 5; do
	split "split$version" "${clang[@]}" "-gdwarf-$version"
	split "split$version-gcc" "${gcc[@]}" "-gdwarf-$version"
	mkdir "dwp$version"
	cp "split$version/app" "dwp$version"
	llvm-dwp-22 "split$version"/*.dwo -o "dwp$version/app.dwp"
done

find "$out"/{demo,macho,elf} -type f -exec chmod 644 {} +

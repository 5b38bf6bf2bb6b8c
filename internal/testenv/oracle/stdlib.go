package oracle

import (
	"bytes"
	"cmp"
	"debug/dwarf"
	"debug/elf"
	"debug/macho"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"sort"
)

// Binary is a file as the standard library reads it.
type Binary struct {
	DWARF *dwarf.Data
	IsELF bool
	code  [][2]uint64
}

var machoCPUs = map[string]macho.Cpu{"arm64": macho.CpuArm64, "x86_64": macho.CpuAmd64}

// Open reads an ELF or Mach-O file. arch picks a fat file's slice.
func Open(path, arch string) (*Binary, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	b := new(Binary)
	if f, err := elf.NewFile(bytes.NewReader(data)); err == nil {
		for _, s := range f.Sections {
			if s.Flags&elf.SHF_EXECINSTR != 0 {
				b.code = append(b.code, [2]uint64{s.Addr, s.Addr + s.Size})
			}
		}
		b.IsELF = true
		b.DWARF, err = f.DWARF()
		return b, err
	}
	f, err := macho.NewFile(bytes.NewReader(data))
	if fat, fatErr := macho.NewFatFile(bytes.NewReader(data)); fatErr == nil {
		for _, slice := range fat.Arches {
			if slice.Cpu == machoCPUs[arch] {
				f, err = slice.File, nil
			}
		}
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if text := f.Section("__text"); text != nil {
		b.code = append(b.code, [2]uint64{text.Addr, text.Addr + text.Size})
	}
	b.DWARF, err = f.DWARF()
	return b, err
}

// Functions returns the sorted ranges of the functions that have DWARF, and that the linker kept.
func (b *Binary) Functions() ([][2]uint64, error) {
	var functions [][2]uint64
	for r := b.DWARF.Reader(); ; {
		entry, err := r.Next()
		if err != nil {
			return nil, err
		}
		if entry == nil {
			slices.SortFunc(functions, func(x, y [2]uint64) int { return cmp.Or(cmp.Compare(x[0], y[0]), cmp.Compare(x[1], y[1])) })
			return slices.Compact(functions), nil
		}
		if entry.Tag != dwarf.TagSubprogram {
			continue
		}
		ranges, err := b.DWARF.Ranges(entry)
		if err != nil {
			return nil, err
		}
		for _, function := range ranges {
			if function[0] < function[1] && slices.ContainsFunc(b.code, func(code [2]uint64) bool {
				return code[0] <= function[0] && function[1] <= code[1]
			}) {
				functions = append(functions, function)
			}
		}
	}
}

// Sample returns count addresses, spread evenly over the bytes of the functions. It is the same on every run.
func Sample(functions [][2]uint64, count int) []uint64 {
	ends := make([]uint64, len(functions))
	var total uint64
	for i, function := range functions {
		total += function[1] - function[0]
		ends[i] = total
	}
	random := rand.New(rand.NewPCG(1, 2))
	addresses := make([]uint64, count)
	for n := range addresses {
		at := random.Uint64N(total)
		i := sort.Search(len(ends), func(i int) bool { return ends[i] > at })
		addresses[n] = functions[i][1] - (ends[i] - at)
	}
	return addresses
}

// Every returns each address of the functions.
func Every(functions [][2]uint64) []uint64 {
	var addresses []uint64
	for _, function := range functions {
		for address := function[0]; address < function[1]; address++ {
			addresses = append(addresses, address)
		}
	}
	return addresses
}

// scrubBuildID zeroes the build id in a copy: removing its section leaves the note in its segment.
func scrubBuildID(original, copied string) error {
	f, err := elf.Open(original)
	if err != nil {
		return err
	}
	defer f.Close()
	section := f.Section(".note.gnu.build-id")
	if section == nil {
		return nil
	}
	note, err := section.Data()
	if err != nil {
		return err
	}
	data, err := os.ReadFile(copied)
	if err != nil {
		return err
	}
	return os.WriteFile(copied, bytes.Replace(data, note, make([]byte, len(note)), 1), 0o600)
}

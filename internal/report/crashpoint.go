package report

import (
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
)

// CrashPointFiles lists the reports in one of Xcode's .xccrashpoint folders, in
// the order of their paths. Xcode files a report under each filter that it fits,
// and again once it has symbolicated it: only the first original is listed.
func CrashPointFiles(folder string) ([]string, error) {
	var files []string
	index := map[string]int{} // by name
	// The separator lets the folder be a link.
	err := filepath.WalkDir(folder+string(filepath.Separator), func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		name := entry.Name()
		if extension := strings.ToLower(filepath.Ext(name)); !entry.Type().IsRegular() || name[0] == '.' || extension != ".crash" && extension != ".ips" {
			return nil
		}
		if i, seen := index[name]; !seen {
			index[name], files = len(files), append(files, path)
		} else if filepath.Base(filepath.Dir(files[i])) == "LocallySymbolicated" {
			files[i] = path
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	if len(files) == 0 {
		return nil, fmt.Errorf("%w: %s holds no .crash or .ips file", ErrNotReport, folder)
	}
	slices.Sort(files)
	return files, nil
}

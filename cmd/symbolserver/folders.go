package main

import (
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"runtime"
)

func defaultStore() (string, error) {
	dir, err := userFolder("--store", "XDG_DATA_HOME", ".local/share", "Library/Application Support")
	return filepath.Join(dir, program, "store"), err
}

func (f *cacheFlags) cacheDir() (string, error) {
	if f.CacheDir != "" {
		return f.CacheDir, nil
	}
	dir, err := userFolder("--cache-dir", "XDG_CACHE_HOME", ".cache", "Library/Caches")
	return filepath.Join(dir, program), err
}

// userFolder finds one of the user's standard folders, even without $HOME, which
// test runners clear before a sanitizer starts us.
func userFolder(flag, variable, unix, mac string) (string, error) {
	if dir := os.Getenv(variable); filepath.IsAbs(dir) {
		return dir, nil
	}
	home := os.Getenv("HOME")
	if home == "" {
		account, err := user.Current()
		if err != nil || account.HomeDir == "" {
			return "", fmt.Errorf("there is no home folder to default to: give %s, or set HOME", flag)
		}
		home = account.HomeDir
	}
	if runtime.GOOS == "darwin" {
		return filepath.Join(home, mac), nil
	}
	return filepath.Join(home, unix), nil
}

package unpack

import (
	"bytes"
	"fmt"
	"path"

	"howett.net/plist"
)

const (
	infoPlist       = "Info.plist"
	maxPlistBytes   = 1 << 20
	maxVersionBytes = 128
)

// Bundle is what an Info.plist says about the files around it.
type Bundle struct {
	AppVersion string
	Build      string
}

func isInfoPlist(filePath string) bool { return path.Base(filePath) == infoPlist }

// readBundle reads an Info.plist in any of its forms. One that cannot be read says nothing.
func readBundle(data []byte) Bundle {
	if len(data) > maxPlistBytes {
		return Bundle{}
	}
	// Decoding into these fields alone skips the rest, however it is nested or shared.
	var info struct {
		Version versionText `plist:"CFBundleShortVersionString"`
		Build   versionText `plist:"CFBundleVersion"`
	}
	if _, err := plist.Unmarshal(bytes.Clone(data), &info); err != nil {
		return Bundle{}
	}
	return Bundle{AppVersion: string(info.Version), Build: string(info.Build)}
}

// versionText is a string, or the integer that build scripts sometimes write in its place.
type versionText string

// UnmarshalPlist implements plist.Unmarshaler.
func (v *versionText) UnmarshalPlist(unmarshal func(any) error) error {
	var text string
	var number uint64
	if unmarshal(&text) != nil && unmarshal(&number) == nil {
		text = fmt.Sprint(number)
	}
	if len(text) <= maxVersionBytes {
		*v = versionText(text)
	}
	return nil
}

// Bundles holds Info.plist facts by the folder that they describe.
type Bundles map[string]Bundle

// Add notes the entry, if it is an Info.plist with something to say.
func (b Bundles) Add(e *Entry) {
	if e.Bundle == (Bundle{}) {
		return
	}
	folder := path.Dir(e.Path)
	if path.Base(folder) == "Resources" { // a macOS framework's
		folder = path.Dir(folder)
	}
	b[folder] = e.Bundle
}

// Of returns the facts of the innermost bundle around a file.
func (b Bundles) Of(filePath string) Bundle {
	for folder := path.Dir(filePath); folder != filePath; filePath, folder = folder, path.Dir(folder) {
		if bundle, ok := b[folder]; ok {
			return bundle
		}
	}
	return Bundle{}
}

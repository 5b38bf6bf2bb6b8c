package store

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strings"
)

var (
	scheme = regexp.MustCompile(`^([A-Za-z][A-Za-z0-9+.-]*)://`)
	// mistypedURL has lost a slash, its colon or its scheme. Taken for a folder, it would be quoted with its password.
	mistypedURL = regexp.MustCompile(`(?i)^\s*(?:(?:https?|s3)(?::|;?//)|[a-z][a-z0-9]+:/|[^/]*:[^/]*@)`)
)

// IsURL reports whether a location is meant as a URL, and not as a path.
func IsURL(location string) bool {
	return scheme.MatchString(location) || mistypedURL.MatchString(location)
}

// Open opens a folder, an s3://BUCKET/PREFIX or an http(s):// URL. It makes no
// call, and creates no folder until the first write.
//
// S3 takes ?endpoint= and ?region=. Both kinds of URL take ?forbidden=missing,
// for stores that answer 403 for an absent key, and ignore ?layout=.
func Open(ctx context.Context, location string) (Store, error) {
	if !IsURL(location) {
		return openFolder(location)
	}
	match := scheme.FindStringSubmatch(location)
	if match == nil {
		return nil, errors.New("it looks like a mistyped URL: begin it with s3://, https:// or http://, or with ./ if it is a path")
	}
	switch name := strings.ToLower(match[1]); name {
	case "s3":
		return openS3(ctx, location[len(match[0]):])
	case "http", "https":
		return openHTTP(location)
	default:
		return nil, fmt.Errorf("a store is a folder, or begins with s3://, https:// or http://, not %s://", name)
	}
}

// takeOptions removes the options that every URL has from query.
func takeOptions(query url.Values) (forbiddenIsMissing bool, err error) {
	forbiddenIsMissing = query.Has("forbidden")
	if forbiddenIsMissing && query.Get("forbidden") != "missing" {
		return false, errors.New(`?forbidden= can only be "missing"`)
	}
	query.Del("forbidden")
	query.Del("layout")
	return forbiddenIsMissing, nil
}

// parseWebURL never quotes the text, which may hold a password.
func parseWebURL(text string) (*url.URL, error) {
	u, err := url.Parse(text)
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, errors.New("it is not a valid http:// or https:// URL")
	}
	return u, nil
}

// withoutURL strips the URL, whose query may be signed, from an HTTP client's error.
func withoutURL(err error) error {
	for {
		inner, ok := errors.AsType[*url.Error](err)
		if !ok {
			return err
		}
		err = inner.Err
	}
}

package config

import (
	"net/url"
	"path"
	"slices"
	"strings"
	"unicode"
)

// A source is a REF, or a glob of REFs, in parts. They are matched one by one,
// so that no wildcard reaches from one part into the next.
type source struct {
	scheme   string // "file" for a path; "" if a glob names none
	user     string
	host     string // with its port
	path     string
	revision string // what follows "#"
	query    bool
}

// splitSource takes a REF or a glob apart, as git does.
func splitSource(ref string) (s source) {
	ref, s.revision, _ = strings.Cut(ref, "#")
	first, rest, _ := strings.Cut(ref, "/")
	switch {
	case first == "":
		s.scheme, s.path = "file", rest
	case strings.HasSuffix(first, ":") && strings.HasPrefix(rest, "/"):
		s.scheme = strings.ToLower(strings.TrimSuffix(first, ":"))
		s.host, s.path, _ = strings.Cut(rest[1:], "/")
	case strings.Contains(first, ":"):
		s.scheme = "ssh"
		s.host, s.path, _ = strings.Cut(ref, ":")
	default:
		s.host, s.path = first, rest
	}
	if user, host, ok := strings.Cut(s.host, "@"); ok {
		s.user, s.host = user, host
	}
	return s
}

// parseSource splits a REF. It is not plain if the program that fetches it
// could be led anywhere but where it seems to point.
func parseSource(ref string) (s source, plain bool) {
	s = splitSource(ref)
	web := s.scheme == "https" || s.scheme == "http"
	if web {
		s.path, _, s.query = strings.Cut(s.path, "?")
	}
	if strings.Contains(ref, "://") {
		decoded, err := url.PathUnescape(s.path)
		if err != nil || strings.Contains(decoded, "%") || strings.Count(decoded, "/") != strings.Count(s.path, "/") {
			return s, false
		}
		s.path = decoded
	}
	if strings.HasPrefix(ref, "/") && s.revision != "" && !absent(ref) {
		s.path, s.revision = ref, "" // the "#" is part of a file's name
	}
	const hostChars = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_.:"
	climbs := func(segment string) bool { return strings.HasPrefix(segment, "..") }
	switch {
	case s.scheme == "", // a relative path, which may be named like a host
		strings.HasPrefix(s.path, ":"), // git's TRANSPORT::ADDRESS
		strings.Trim(s.host, hostChars) != "",
		strings.ContainsAny(s.user, `\?[`), !web && strings.Contains(s.user, "%"),
		strings.ContainsFunc(s.user+s.path, func(r rune) bool { return r == '\\' || unicode.IsControl(r) }),
		slices.ContainsFunc(strings.Split(s.path, "/"), climbs),
		slices.ContainsFunc(strings.FieldsFunc(s.revision, func(r rune) bool { return r == '/' || r == ':' }), climbs):
		return s, false
	}
	return s, true
}

func (s source) matches(glob source) bool {
	// A host's labels are matched as a path's segments are.
	labels := func(host string) string { return strings.ReplaceAll(strings.ToLower(host), ".", "/") }
	// Servers answer to a repository's name with and without ".git".
	name := func(p string) string {
		if p = path.Clean("/" + p); s.scheme != "file" {
			p = strings.TrimSuffix(p, ".git")
		}
		return p
	}
	if glob.path == "" {
		glob.path = "**"
	}
	return (glob.scheme == s.scheme || glob.scheme == "" && (s.scheme == "https" || s.scheme == "ssh")) &&
		(glob.host == "*" || match(labels(glob.host), labels(s.host))) &&
		match(name(glob.path), name(s.path)) &&
		(!s.query || strings.HasSuffix(glob.path, "**")) &&
		(glob.revision == "" || match(glob.revision, s.revision))
}

package forge

import (
	"cmp"
	"errors"
	"fmt"
	"html"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// Post is what one build has to say. An empty field takes its default, and errors name the fields as flags.
type Post struct {
	// Report is Markdown, and is not trusted.
	Report string
	// Pull is 0 for a status alone.
	Pull int
	// Commits are those that the build may be of.
	Commits                      []string
	State, Description, URL, Key string
}

// These suit the strictest forge.
const (
	longestDescription = 140
	longestKey         = 255
	longestURL         = 2000
)

var fullSHA = regexp.MustCompile(`^([0-9a-f]{40}|[0-9a-f]{64})$`)

// complete fills in the defaults and checks the result.
func (p Post) complete() (Post, error) {
	p.State = cmp.Or(p.State, "success")
	p.Key = cmp.Or(p.Key, "tfgate")
	p.Report = plainLines(p.Report)
	p.Description = shortLine(cmp.Or(p.Description, firstHeading(p.Report)))
	given := p.Commits
	p.Commits = nil
	for _, sha := range given {
		sha = strings.ToLower(sha)
		if fullSHA.MatchString(sha) {
			p.Commits = append(p.Commits, sha)
		} else if sha != "" {
			return p, fmt.Errorf("--commit %q is no full SHA; git rev-parse gives one", sha)
		}
	}
	switch address, valid := webAddress(p.URL); {
	case p.Pull == 0 && p.Commits == nil:
		return p, errors.New("give --pull, --commit or both")
	case !slices.Contains([]string{"pending", "success", "failure"}, p.State):
		return p, fmt.Errorf("--state must be pending, success or failure, not %q", p.State)
	case len(p.Key) > longestKey || strings.ContainsFunc(p.Key, unicode.IsControl):
		return p, fmt.Errorf("--key must be one line of at most %d bytes", longestKey)
	case valid && len(p.URL) <= longestURL:
		p.URL = strings.NewReplacer(" ", "%20", "<", "%3C", ">", "%3E", `\`, "%5C").Replace(address.String())
	case p.URL != "":
		return p, fmt.Errorf("--url must be an http or https address of at most %d bytes, with no login", longestURL)
	}
	return p, nil
}

// shortLine also drops what lies beyond Unicode's first plane, such as emoji, which GitHub refuses in a status.
func shortLine(text string) string {
	line := []rune(strings.Join(strings.FieldsFunc(text, func(r rune) bool {
		return unicode.IsSpace(r) || unicode.IsControl(r) || r > 0xFFFF
	}), " "))
	if len(line) > longestDescription {
		return string(line[:longestDescription-1]) + "…"
	}
	return string(line)
}

// marker starts the comment, so a report that quotes another key's marker is never taken for that key's comment.
func (p Post) marker(f form) string {
	if f.showsHTML {
		// This defines a link that nothing uses.
		return "[//]: # (tfgate: " + url.QueryEscape(p.Key) + ")"
	}
	return "<!-- tfgate: " + url.QueryEscape(p.Key) + " -->"
}

// comment keeps to the form's limit.
func (p Post) comment(f form) string {
	start := p.marker(f) + "\n\n"
	report := defuse(p.Report)
	end := ""
	if len(start)+len(report) > f.limit {
		where := "the build"
		if p.URL != "" {
			where = "[the build](<" + p.URL + ">)"
		}
		end = "\n\n**The report is cut here.** All of it is in " + where + "."
		report = strings.TrimRight(cut(report, f.limit-len(start)-len(end)), "\n")
	}
	if f.showsHTML {
		report = unfolded(report)
	}
	return strings.TrimSpace(start + report + end)
}

var (
	foldStart = regexp.MustCompile(`(?m)^<details>\s*<summary>(.*)</summary>$`)
	foldEnd   = regexp.MustCompile(`(?m)^</details>$`)
	tag       = regexp.MustCompile(`</?\w+>`)
)

// unfolded gives each folded plan a heading in place of its tags. The text gets no longer.
func unfolded(report string) string {
	report = foldStart.ReplaceAllStringFunc(report, func(start string) string {
		title := html.UnescapeString(strings.TrimSpace(tag.ReplaceAllString(start, "")))
		return "### `" + strings.NewReplacer("`", "'", "\n", " ").Replace(title) + "`"
	})
	return foldEnd.ReplaceAllString(report, "")
}

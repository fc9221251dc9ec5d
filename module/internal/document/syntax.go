package document

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

var yamlError = regexp.MustCompile(`^yaml: (?:line (\d+): )?`)

// The usual causes of a syntax error that the parser's own words do not point at.
var likelyCauses = []struct {
	sign   *regexp.Regexp
	advice string
}{
	{regexp.MustCompile(`(?m)^ *\{%`), "has a Jinja statement, which only Ansible renders"},
	{regexp.MustCompile("(?m)^```"), "is a Markdown fence"},
	{regexp.MustCompile(`(?m)(^ *-?|:)\x{A0}`), "has a no-break space; type a plain one"},
	{regexp.MustCompile(`(?m)^ *\t+[\w-]`), "is indented with a tab; use spaces"},
}

var unknownAnchor = regexp.MustCompile(`unknown anchor '(.*)' referenced`)

func explainSyntax(file string, content []byte, err error) error {
	// The name may be a password.
	if name := unknownAnchor.FindStringSubmatch(err.Error()); name != nil {
		before, _, _ := bytes.Cut(content, []byte("*"+name[1]))
		return fmt.Errorf(
			"%s:%d: an alias names no anchor; put a value that starts with * in quotes",
			file,
			bytes.Count(before, []byte("\n"))+1,
		)
	}
	message := file + ":" + strings.TrimPrefix(yamlError.ReplaceAllString(err.Error(), "$1: "), ":")
	for _, cause := range likelyCauses {
		if found := cause.sign.FindIndex(content); found != nil {
			return fmt.Errorf("%s (line %d %s)", message, bytes.Count(content[:found[0]], []byte("\n"))+1, cause.advice)
		}
	}
	return errors.New(message)
}

// checkEncoding lets UTF-16 through, which the parser knows by its mark.
func checkEncoding(file string, content []byte) error {
	if utf8.Valid(content) || bytes.HasPrefix(content, []byte("\xff\xfe")) ||
		bytes.HasPrefix(content, []byte("\xfe\xff")) {
		return nil
	}
	line := slices.IndexFunc(bytes.Split(content, []byte("\n")), func(line []byte) bool { return !utf8.Valid(line) })
	return fmt.Errorf("%s:%d: this line is not UTF-8 text; save the file as UTF-8", file, line+1)
}

package document

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"strings"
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

func explainSyntax(file string, content []byte, err error) error {
	message := file + ":" + strings.TrimPrefix(yamlError.ReplaceAllString(err.Error(), "$1: "), ":")
	for _, cause := range likelyCauses {
		if found := cause.sign.FindIndex(content); found != nil {
			return fmt.Errorf("%s (line %d %s)", message, bytes.Count(content[:found[0]], []byte("\n"))+1, cause.advice)
		}
	}
	return errors.New(message)
}
